#!/usr/bin/env bash
# Records the corpus on this machine's kernel, into WORK_FOLDER/NAME.1. Whole stack copies give the
# truth, and each case keeps the first 1,024 bytes of them.
# usage: record.sh LBRSIM WORK_FOLDER
set -euo pipefail

lbrsim=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tests/corpus/programs.sh
source "$here/programs.sh"
# shellcheck source=tests/corpus/recorded_programs.sh
source "$here/recorded_programs.sh"
# shellcheck source=tests/corpus/recorded_inputs.sh
source "$here/recorded_inputs.sh"

mkdir -p "$2"
cd "$2"
[[ -f clock.tcl ]] || prepare
[[ -f graph.dot ]] || prepare_others
[[ -f regex_map.o ]] || prepare_recorded
for program in cc1plus_O1 "${programs[@]}" "${other_programs[@]}" "${recorded_programs[@]}"; do
  # Code without unwind rules has no truth.
  [[ ! -d $program.1 && ! $program =~ ^(node|gofmt|jdeps)$ ]] || continue
  describe_recorded "$program"
  # shellcheck disable=SC2016  # the inner shell's
  "$lbrsim" record -o "$program.1" --truth --call-graph dwarf,1024 --anchor-every 50 -F 4000 \
    -m 16384 --stitch none -- bash -c 'while ((SECONDS < 3)); do "$@" >/dev/null; done; true' - \
    "${command[@]}" >"$program.1.log" 2>&1 </dev/null
done

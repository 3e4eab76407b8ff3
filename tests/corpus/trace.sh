#!/usr/bin/env bash
# Traces the programs on which the stitchers are fitted and scored, into WORK_FOLDER/NAME.SEED.
# usage: trace.sh LBRSIM WORK_FOLDER SEED...
# Cases in WORK_FOLDER are kept; delete it to start afresh.
set -euo pipefail

lbrsim=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tests/corpus/programs.sh
source "$here/programs.sh"

# trace PROGRAM SEED
trace() {
  describe "$1"
  [[ -d $1.$2 ]] || "$lbrsim" trace -o "$1.$2" --seed "$2" --period "$period" --cpu arch-lbr --precise \
    --user-regs sp --anchor-every 50 --stitch none -- "${command[@]}" >"$1.$2.log" 2>&1 </dev/null
  # A run that ends early would still be scored. gofmt's inputs have errors on purpose.
  if [[ $1 != gofmt ]] && grep -E '^lbrsim: warning: .* (was ended by|exited with)' "$1.$2.log" >&2; then
    return 1
  fi
}

mkdir -p "$2"
cd "$2"
[[ -f clock.tcl ]] || prepare
[[ -f graph.dot ]] || prepare_others
[[ -x lua_mixed ]] || build_with_frame_pointers
for seed in "${@:3}"; do
  for program in "${programs[@]}" "${other_programs[@]}" "${framed_programs[@]}"; do
    trace "$program" "$seed"
  done
done

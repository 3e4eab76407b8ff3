#!/usr/bin/env bash
# Fuzzes each target in turn, and stops at the first find. The corpus is kept for the next run.
# usage: run.sh SANITIZED_BUILD [SECONDS [TARGET...]]
set -euo pipefail

build=$1
seconds=${2:-600}
targets=("${@:3}")
((${#targets[@]} > 0)) || targets=(truth text scenario capture index)
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "fuzz-parsers: '$seconds' is not a number of seconds" >&2
  exit 2
fi
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$build/fuzz

rm -rf "$work/seeds"
"$here/seeds.sh" "$build/lbrsim" "$work/seeds" 2>"$build/seeds.log" || {
  cat "$build/seeds.log" >&2
  exit 2
}

# Each input passes through a file, which is quickest in memory.
[[ -n ${TMPDIR:-} || ! -w /dev/shm ]] || export TMPDIR=/dev/shm
TIMEFORMAT='CPU seconds: %0U user, %0S system'
for target in "${targets[@]}"; do
  fuzzer=("$build/tests/lbrsim_fuzzer" "--target=$target" "--seeds=$work/seeds")
  log=$work/$target.log
  mkdir -p "$work/corpus/$target" "$work/finds"
  echo "fuzzing $target for $seconds s; see $log" >&2
  if ! { time "${fuzzer[@]}" -max_total_time="$seconds" -max_len=16384 -timeout=60 \
    -artifact_prefix="$work/finds/$target-" "$work/corpus/$target" "$work/seeds/$target"; } \
    >"$log" 2>&1; then
    grep -v '^#[0-9]' "$log" | tail -n 60 >&2
    echo "to repeat a find: ${fuzzer[*]@Q} FILE" >&2
    exit 1
  fi
  echo "$target: no find; $(grep -E '^(Done|CPU seconds)' "$log" | paste -sd ';' | sed 's/;/; /')"
done

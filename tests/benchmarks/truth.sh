#!/usr/bin/env bash
# Holds the truth of `trace` against independent referees on real programs, and times the emulator.
# Fails if a program has under 95% of its samples scored, or under 99.9% of the judged ones agreeing.
# usage: truth.sh LBRSIM WORK_FOLDER [truth|slowdown|scaling]
set -euo pipefail
export LC_ALL=C

lbrsim=$1
tools=$(dirname "$lbrsim")/tests
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
mkdir -p "$2"
cd "$2"
status=0

g++ -E -x c++ "$here/inputs/regex_map.cc" -o regex_map.ii
compiler=("$(g++ -print-prog-name=cc1plus)" -quiet -fsyntax-only regex_map.ii -o /dev/null)

# judge NAME REFEREE COMMAND...; NAME.disagreements gets the first of those.
judge() {
  local command=("${@:3}")
  [[ $2 != libgcc ]] || command=(env "LD_PRELOAD=$tools/libwitness.so" "${command[@]}")
  "$lbrsim" trace -o "$1.case" --stitch none -- "${command[@]}" >"$1.log" 2>&1
  "$tools/check_truth" "$1.case" 20 >"$1.json" 2>"$1.disagreements"
  jq -r --arg name "$1" --arg referee "$2" '
    def share($all): . / ([$all, 1] | max) * 10000 | floor / 100;
    . as {$samples, $judged}
    | "| \($name) | \($referee) | \($samples) | \(.scored | share($samples))% | \($judged) | \(.agreeing | share($judged))% |"' "$1.json"
  jq -e '.judged >= 100 and .scored >= 0.95 * .samples and .agreeing >= 0.999 * .judged' \
    "$1.json" >/dev/null && ! grep -E 'exited with status|was ended by' "$1.log" >&2 || status=1
}

truth() {
  local go_root
  go_root=$(go env GOROOT)
  echo "| Program | Referee | Samples | Scored | Judged | Agreeing |"
  echo "|---|---|--:|--:|--:|--:|"
  judge gofmt chain gofmt -l "$go_root/src/net/"
  judge npm chain npm ls --global --all --offline --no-update-notifier
  judge jdeps chain jdeps -J-XX:+PreserveFramePointer -summary -m java.logging
  judge python3 libgcc /usr/bin/python3 -c 'import argparse, ast, asyncio, inspect
for module in argparse, inspect: ast.dump(ast.parse(inspect.getsource(module)))'
  judge cc1plus libgcc "${compiler[@]}"
  judge rg libgcc rg --threads 4 --count '\w{5}\s+\w{5}\(' "$go_root/src/"
}

# seconds COMMAND...: the least CPU time of three runs, children included.
seconds() {
  local TIMEFORMAT='%3U %3S'
  for _ in 1 2 3; do
    { time "$@" >/dev/null 2>last.log; } 2>&1
  done | awk '{ print $1 + $2 }' | sort -g | sed -n 1p
}

traced_seconds() { seconds "$lbrsim" trace --stitch none "$@"; }

slowdown() {
  local native
  native=$(seconds "${compiler[@]}")
  row() { awk -v name="$1" -v time="$2" -v native="$native" \
    'BEGIN { printf "| %s | %.2f s | %.1f |\n", name, time, time / native }'; }
  printf '\n| cc1plus | CPU time | Times native |\n|---|--:|--:|\n'
  row Native "$native"
  row 'Valgrind with no tool' "$(seconds valgrind --tool=none "${compiler[@]}")"
  row Traced "$(traced_seconds -- "${compiler[@]}")"
}

scaling() {
  local count
  printf '\n| Count | Mappings | Threads in turn | Threads at once |\n|--:|--:|--:|--:|\n'
  for count in 1000 2000 4000; do
    printf '| %s |' $count
    for trick in mappings threads_in_turn threads_at_once; do
      printf ' %.2f s |' "$(traced_seconds -- "$tools/process_tricks" $trick $count)"
    done
    echo
  done
}

for part in ${3:-truth slowdown scaling}; do
  case $part in
    truth) truth ;;
    slowdown) slowdown ;;
    scaling) scaling ;;
  esac
done
exit $status

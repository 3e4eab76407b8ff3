#!/usr/bin/env bash
# Times lbrsim beside the installed perf on the same files, and prints the ratios as a table.
# usage: speed.sh LBRSIM WORK_FOLDER
# Cases in WORK_FOLDER are used again; delete it to start afresh.
set -euo pipefail

lbrsim=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
mkdir -p "$2"
cd "$2"
# perf 6.1 dies of this when addr2line does.
trap '' PIPE

# make_case NAME COMMAND ARGUMENT...
make_case() {
  [[ -d $1 ]] && return
  echo "making $1" >&2
  "$lbrsim" "$2" -o "$1" --stitch none "${@:3}" >/dev/null 2>last.log || { cat last.log >&2; return 1; }
}

# seconds RUNS COMMAND...: the best wall time. Fails if the command does.
seconds() {
  local run start elapsed best=''
  for ((run = 0; run < $1; ++run)); do
    start=${EPOCHREALTIME//[.,]/}
    "${@:2}" >/dev/null 2>last.log || { cat last.log >&2; return 1; }
    elapsed=$((${EPOCHREALTIME//[.,]/} - start))
    [[ -n $best ]] && ((best < elapsed)) || best=$elapsed
  done
  LC_ALL=C printf '%.3f' "${best}e-6"
}

ratio() { LC_ALL=C awk -v over="$1" -v under="$2" 'BEGIN { printf "%.1f", over / under }'; }

# compare CASE JOB PERF_RUNS 'PERF ARGUMENTS' 'OUR ARGUMENTS'
compare() {
  local theirs ours perf_words our_words
  read -ra perf_words <<<"$4"
  read -ra our_words <<<"$5"
  theirs=$(seconds "$3" perf "${perf_words[@]}" -f -i "$1/perf.data" --symfs "$1")
  ours=$(seconds 7 "$lbrsim" "${our_words[@]}" -i "$1")
  echo "| $1 | \`$2\` | $theirs s | $ours s | $(ratio "$theirs" "$ours") |"
}

[[ -f regex_map.ii ]] || g++ -E -x c++ "$here/inputs/regex_map.cc" -o regex_map.ii
compiler=("$(g++ -print-prog-name=cc1plus)" -quiet -fsyntax-only regex_map.ii -o /dev/null)
make_case cc1plus trace --period 14000 -- "${compiler[@]}"
make_case cc1plus-sp trace --period 14000 --user-regs sp -- "${compiler[@]}"
make_case deep run "$here/../../scenarios/deep.yaml" --samples 200000
# perf asks addr2line about every address of a branch history, so this one has few samples.
make_case cc1plus-branches trace -b --period 30000000 -- "${compiler[@]}"
make_case deep-branches run "$here/../../scenarios/deep.yaml" --set mode=branches --samples 50000
make_case chain run "$here/../../scenarios/chain-43.yaml" --samples 1000000

echo "| Case | Job | perf | lbrsim | Times faster |"
echo "|---|---|--:|--:|--:|"
for case in cc1plus deep; do
  compare $case 'script -F ip,sym' 2 'script -F ip,sym --stitch-lbr' 'script -F ip,sym --stitch perf'
  compare $case 'report --format folded' 2 'report --stdio --no-children -g folded --stitch-lbr' \
    'report --format folded --stitch perf'
  compare $case report 1 'report --stdio --stitch-lbr' 'report --stitch perf'
  compare $case-branches 'report --branch-history' 1 'report --stdio --no-children --branch-history' \
    'report --no-children --branch-history'
done
for case in cc1plus cc1plus-sp deep; do
  compare $case 'report --format folded --stitch best' 2 \
    'report --stdio --no-children -g folded --stitch-lbr' 'report --format folded --stitch best'
done

echo
for case in cc1plus deep; do
  walk=$(seconds 7 perf report --stats -f -i $case/perf.data)
  folded=$(seconds 7 "$lbrsim" report --format folded --stitch perf -i $case)
  echo "$case: perf walks the records in $walk s; the folded report takes $(ratio "$folded" "$walk") times that."
done

# The difference is smaller than a machine's drift, so each run is compared with its neighbour.
TIMEFORMAT='%3R %3U %3S'
pairs=61
for ((pair = 0; pair < pairs; ++pair)); do
  for stitcher in none perf; do
    { time "$lbrsim" report --format folded --stitch $stitcher -i chain >/dev/null; } 2>&1
  done | tr ',\n' '. '
  echo
done >chain.times

# quartiles AWK_EXPRESSION: of that ratio over the pairs, as a percentage above 1.
quartiles() {
  LC_ALL=C awk "{ print 100 * ($1 - 1) }" chain.times | LC_ALL=C sort -g | LC_ALL=C awk '
    { value[NR - 1] = $1 }
    END {
      quarter = int(NR / 4)
      printf "%+.1f%% (%+.1f%% to %+.1f%%)", value[2 * quarter], value[quarter], value[3 * quarter]
    }'
}
echo "43-deep chain, folded, --stitch perf over none; median and quartiles of $pairs pairs:"
echo "wall time $(quartiles "\$4 / \$1"), CPU time $(quartiles "(\$5 + \$6) / (\$2 + \$3)")"

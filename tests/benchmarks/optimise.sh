#!/usr/bin/env bash
# Builds Lua from Debian's source, optimises it with BOLT from three profiles, and prints what each
# gains. Then times `report -b` beside perf's. Fails if an optimised Lua prints something else, or if
# one made from lbrsim's profiles takes no fewer branches.
# usage: optimise.sh LBRSIM WORK_FOLDER
set -euo pipefail
export LC_ALL=C PATH=/usr/lib/llvm-19/bin:$PATH

lbrsim=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
workload=$here/inputs/workload.lua
mkdir -p "$2"
cd "$2"
training_rounds=30
timed_rounds=100
timed_runs=11

# logged COMMAND...: shows its output only if it fails.
logged() { "$@" >last.log 2>&1 || { cat last.log >&2 && return 1; }; }

build_lua() {
  logged "$here/fetch_lua.sh" .
  # Without a seed of its own, Lua hashes differently in every run. BOLT 19 cannot move the computed
  # gotos of a position-independent program, so the interpreter gets a switch.
  gcc -O2 -fno-reorder-blocks-and-partition -DLUA_USE_POSIX -DLUA_USE_JUMPTABLE=0 \
    '-Dluai_makeseed(state)=1' -Wl,--emit-relocs source/src/*.c -lm -o original
}

# optimise NAME: from NAME.fdata.
optimise() {
  logged llvm-bolt original -data "$1.fdata" -o "$1" -reorder-blocks=ext-tsp \
    -reorder-functions=cdsort -split-functions -split-all-cold
}

# convert NAME ARGUMENT...: makes NAME.fdata, and shows how many traces did not fit the code.
convert() {
  logged perf2bolt original -o "$1.fdata" "${@:2}"
  sed -n "s/^PERF2BOLT: \(traces mismatching\)/$1: \1/p" last.log
}

# cpu_seconds COMMAND...
cpu_seconds() {
  local TIMEFORMAT='%3U %3S'
  { time logged "$@"; } 2>&1 | awk '{ printf "%.3f\n", $1 + $2 }'
}

# spread FILE: the median of its numbers, with the least and the most.
spread() {
  sort -g "$1" | awk '{ time[NR] = $1 } END { printf "%s s (%s to %s)", time[int((NR + 1) / 2)], time[1], time[NR] }'
}

taken_branches() {
  "$lbrsim" trace --branch-period 1e9 --json -- "./$1" "$workload" "$timed_rounds" 2>/dev/null |
    jq .branch_profile.taken
}

[[ -x original ]] || build_lua
./original -v

echo "trace: $(cpu_seconds "$lbrsim" trace --branch-period 1500 -o lua.case -- ./original "$workload" "$training_rounds") s of CPU"
cat last.log
echo "native: $(cpu_seconds ./original "$workload" "$training_rounds") s of CPU"
convert sampled -p lua.case/perf.data
"$lbrsim" truth lua.case --format bolt >exact.txt
convert exact --pa -p exact.txt
logged llvm-bolt original -instrument "-instrumentation-file=$PWD/instrumented.fdata" -o counting
echo "instrumented: $(cpu_seconds ./counting "$workload" "$training_rounds") s of CPU"

binaries=(original sampled exact instrumented)
expected=$(./original "$workload" "$timed_rounds")
for binary in "${binaries[@]:1}"; do
  optimise "$binary"
  [[ $("./$binary" "$workload" "$timed_rounds") == "$expected" ]] ||
    { echo "$binary prints something else" >&2 && exit 1; }
done

# In turns, so that a machine's drift meets all alike.
rm -f ./*.times
for ((run = 0; run < timed_runs; ++run)); do
  for binary in "${binaries[@]}"; do
    cpu_seconds "./$binary" "$workload" "$timed_rounds" >>"$binary.times"
  done
done

echo
echo "| Binary | Taken branches | CPU time: median (least to most) of $timed_runs |"
echo "|---|--:|--:|"
declare -A taken
for binary in "${binaries[@]}"; do
  taken[$binary]=$(taken_branches "$binary")
  echo "| $binary | ${taken[$binary]} | $(spread "$binary.times") |"
done

for ((run = 0; run < 3; ++run)); do
  cpu_seconds perf report -b --stdio -f -i lua.case/perf.data --symfs lua.case >>perf.times
  cpu_seconds "$lbrsim" report -b -i lua.case >>report.times
  cpu_seconds "$lbrsim" report -b -i lua.case --compat 6.1 >>compat.times
done
echo
echo "report -b: perf $(spread perf.times), lbrsim $(spread report.times), with --compat $(spread compat.times)"
((taken[sampled] < taken[original] && taken[exact] < taken[original]))

#!/usr/bin/env bash
# usage: optimisers.sh LBRSIM NAME
# Runs check_NAME in a scratch folder. BOLT, llvm-profgen and create_gcov disassemble the program and
# hold each branch against it, so they are referees of `trace -b` that share nothing with it.
set -euo pipefail
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/../support/skips.sh"

program=$(realpath "$1")
source_file=$(realpath "$(dirname "$0")/rounds.c")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# perf2bolt knows what it is only under that very name, which Debian keeps here.
PATH=/usr/lib/llvm-19/bin:$PATH
rounds=40000
layouts=('-fpie -pie' '-fno-pie -no-pie')

lbrsim() { "$program" "$@"; }

# run COMMAND...: it must succeed. What it says goes to the file `said`.
run() { "$@" >said 2>&1 || fail "failed: $*" said; }

fail() {
  echo "$1"
  head -c 20000 "$2"
  exit 1
}

# has FILE PATTERN, lacks FILE PATTERN
has() { grep -qE -- "$2" "$1" || fail "$1 should match: $2" "$1"; }
lacks() { ! grep -qiE -- "$2" "$1" || fail "$1 should not match: $2" "$1"; }

# near FILE PATTERN EXPECTED: the pattern's group is a number within 10% of that.
near() {
  local found
  found=$(sed -nE "s/$2/\\1/p" "$1" | sed -n 1p)
  ((10 * ${found:-0} >= 9 * $3 && 10 * ${found:-0} <= 11 * $3)) ||
    fail "$1 should have about $3 at: $2" "$1"
}

# build OUTPUT COMPILER LAYOUT FLAG...
build() {
  local layout
  read -ra layout <<<"$3"
  run "$2" -O2 -g "${layout[@]}" "${@:4}" "$source_file" -o "$1"
}

# With 32 entries in each 320 branches, the samples hold a tenth of them.
trace() { run lbrsim trace --branch-period 320 -o case "$@" -- ./rounds "$rounds"; }

taken_in() {
  run lbrsim trace --branch-period 1e9 -o counted -- "./$1" "$rounds"
  lbrsim truth counted --format branches --binary "$1" | awk '{ sum += $1 } END { print sum }'
}

same_output() { [[ $(./optimised "$rounds") == "$(./rounds "$rounds")" ]]; }

# convert_for_bolt OUTPUT ARGUMENT...
convert_for_bolt() {
  run perf2bolt rounds -o "$@"
  has said 'traces mismatching disassembled function contents: 0( |$)'
}

optimise_with_bolt() {
  run llvm-bolt rounds -data "$1" -o optimised -reorder-blocks=ext-tsp
  lacks said 'invalid|stale'
  same_output
  (($(taken_in optimised) < $(taken_in rounds)))
}

check_bolt_takes_the_capture_and_saves_branches() {
  skip_without perf
  skip_without perf2bolt
  for layout in "${layouts[@]}"; do
    build rounds gcc "$layout" -Wl,--emit-relocs
    trace
    convert_for_bolt sampled.fdata -p case/perf.data
    near sampled.fdata '^1 main [0-9a-f]+ 1 usual 0 0 ([0-9]+)$' $((rounds * 9 / 100))
    near sampled.fdata '^1 main [0-9a-f]+ 1 stretch 0 0 ([0-9]+)$' $((rounds / 40))
    optimise_with_bolt sampled.fdata
  done
}

check_bolt_takes_the_exact_counts() {
  skip_without perf2bolt
  for layout in "${layouts[@]}"; do
    build rounds gcc "$layout" -Wl,--emit-relocs
    trace
    lbrsim truth case --format bolt >exact.txt
    convert_for_bolt exact.fdata --pa -p exact.txt
    has exact.fdata "^1 main [0-9a-f]+ 1 usual 0 0 $((rounds * 90 / 100))$"
    has exact.fdata "^1 main [0-9a-f]+ 1 unusual 0 0 $((rounds * 9 / 100))$"
    has exact.fdata "^1 seldom [0-9a-f]+ 1 stir 0 0 $((rounds * 6 / 100))$"
  done
  optimise_with_bolt exact.fdata
}

check_bolt_reads_our_text_in_place_of_perfs() {
  skip_without perf
  skip_without perf2bolt
  build rounds gcc "${layouts[0]}" -Wl,--emit-relocs
  trace
  convert_for_bolt perfs.fdata -p case/perf.data
  mkdir stand-in
  cat >stand-in/perf <<'TEXT'
#!/bin/sh
case "$*" in buildid-list* | *addr*) ;; *) exec lbrsim "$@" ;; esac
TEXT
  chmod +x stand-in/perf
  ln -s "$program" stand-in/lbrsim
  PATH=$PWD/stand-in:$PATH convert_for_bolt ours.fdata -p case/perf.data
  has ours.fdata ' usual 0 0 '
  cmp <(sort perfs.fdata) <(sort ours.fdata)
}

# convert_for_clang OUTPUT ARGUMENT...
convert_for_clang() {
  run llvm-profgen --binary rounds --format text -o "$@"
  lacks said 'mismatch|bogus|invalid|not on instruction|broken|unpaired|error'
}

# profile_with_llvm TRACE_FLAG...: makes perfs.prof from the capture, and ours.prof from our text.
profile_with_llvm() {
  trace "$@"
  convert_for_clang perfs.prof --perfdata case/perf.data
  lbrsim script -i case -F ip,brstack --show-mmap-events -o ours.txt
  convert_for_clang ours.prof --perfscript ours.txt
}

# recompile_with_clang PROFILE LAYOUT FLAG...
recompile_with_clang() {
  build optimised clang "${@:2}" "-fprofile-sample-use=$1" -Werror -Rpass-analysis=sample-profile
  has said 'Applied [1-9][0-9]* samples'
  same_output
}

check_llvm_profgen_takes_the_capture() {
  skip_without perf
  skip_without llvm-profgen
  skip_without clang
  for layout in "${layouts[@]}"; do
    build rounds clang "$layout" -fdebug-info-for-profiling
    profile_with_llvm
    cmp perfs.prof ours.prof
    near perfs.prof '^usual:[0-9]+:([0-9]+)$' $((rounds * 9 / 100))
    near perfs.prof '^stretch:[0-9]+:([0-9]+)$' $((rounds / 40))
    recompile_with_clang perfs.prof "$layout" -fdebug-info-for-profiling
  done
}

# The program keeps no frame pointers, so the contexts can only be from the true callchain. perf
# 6.1 prints that as offsets, which llvm-profgen cannot place, so they are looked for in our text.
check_llvm_profgen_finds_contexts_in_the_true_callchain() {
  skip_without perf
  skip_without llvm-profgen
  skip_without clang
  for layout in "${layouts[@]}"; do
    build rounds clang "$layout" -fpseudo-probe-for-profiling
    profile_with_llvm -g
    # By default the coldest context may lose its callers, which would look like a cut callchain.
    convert_for_clang contexts.prof --perfscript ours.txt --csspgo-preinliner=0 \
      --gen-cs-nested-profile=0 --csprof-merge-cold-context=0
    has contexts.prof '^\[main:[0-9]+ @ usual:[0-9]+ @ shared:3 @ stir\]'
    has contexts.prof '^\[main:[0-9]+ @ unusual:[0-9]+ @ shared:5 @ stir\]'
    # Each caller of `shared` has it go one way only.
    lacks contexts.prof ' usual:[0-9]+ @ shared:5| unusual:[0-9]+ @ shared:3'
    lacks contexts.prof '^\[(usual|unusual|shared|stir|seldom)'
    recompile_with_clang ours.prof "$layout" -fpseudo-probe-for-profiling
    recompile_with_clang perfs.prof "$layout" -fpseudo-probe-for-profiling
  done
}

check_create_gcov_takes_the_capture() {
  skip_without create_gcov
  for layout in "${layouts[@]}"; do
    # AutoFDO 0.19 does not read DWARF 5.
    build rounds gcc "$layout" -gdwarf-4
    trace
    run create_gcov --binary rounds --profile case/perf.data --gcov rounds.gcov -gcov_version 2
    lacks said 'bogus|error|^[EF][0-9]{4}'
    run dump_gcov -gcov_version 2 rounds.gcov
    near said '^usual total:[0-9]+ head:([0-9]+)$' $((rounds * 9 / 100))
    # It gives the lengths of names in words, where GCC 12 and later expect bytes.
    # shellcheck disable=SC2016
    perl -0777 -pi -e '$at = 24; for $name (1 .. unpack "x20 V") {
      $bytes = 4 * unpack "x$at V"; substr($_, $at, 4) = pack "V", $bytes; $at += 4 + $bytes }' rounds.gcov
    build optimised gcc "$layout" -fauto-profile=rounds.gcov -Werror -fdump-ipa-afdo=applied
    grep -A8 'int usual (' applied >usual.applied
    near usual.applied '.*<bb 2> \[count: ([0-9]+)\].*' $((rounds * 9 / 100))
    same_output
  done
}

check_100000_samples_overlap_the_exact_counts_by_98_percent() {
  build rounds gcc "${layouts[0]}"
  run lbrsim trace --branch-period 101 --min-overlap 98 -- ./rounds 1100000
  has said '^rounds: 1[0-9]{2},[0-9]{3} samples'
  # A period of instructions puts most samples in `stretch`, before its return; the score shows it.
  run lbrsim trace -b --period 1000 -- ./rounds 100000
  has said ' stretch [-+][0-9]{2,}\.[0-9]%'
}

cd "$scratch"
skip_without gcc
"check_$2"

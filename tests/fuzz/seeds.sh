#!/usr/bin/env bash
# Writes seeds for the fuzz targets, from lbrsim's own output.
# usage: seeds.sh LBRSIM FOLDER [SCENARIO_NAME...]
set -euo pipefail

lbrsim=$1
seeds=$2
shift 2
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
scenarios=$here/../../scenarios
mkdir -p "$seeds"/{binaries,cases,capture,index,scenario,text,truth}

# add_capture NAME FILE CHOICE...: one seed for each first byte, which capture_target.cpp explains.
add_capture() {
  local choice
  for choice in "${@:3}"; do
    { printf '%b' "\\x$choice" && cat "$2"; } >"$seeds/capture/$1-$choice"
  done
}

add_scenario() {
  local name=$1 case=$seeds/cases/$1
  cp "$scenarios/$name.yaml" "$seeds/scenario/"
  # Small inputs keep the fuzzer fast.
  "$lbrsim" run "$scenarios/$name.yaml" --samples 4 --stitch none -o "$case" >/dev/null
  cp -r "$case/binaries" "$seeds/"
  (($(wc -c <"$case/truth.bin") > 16384)) || cp "$case/truth.bin" "$seeds/truth/$name"
  if grep -q 'mode: branches' "$scenarios/$name.yaml"; then
    add_capture "$name" "$case/perf.data" 00 10 20 24 40
    cp "$case/branches.bin" "$seeds/truth/$name-counts"
  else
    add_capture "$name" "$case/perf.data" 02 05 13 1b 31 40
  fi
}

# add_trace NAME KIND FLAG...: a short trace, as a capture and as perf's text.
add_trace() {
  local name=$1-$2 case=$seeds/cases/$1-$2
  "$lbrsim" run "$scenarios/$1.yaml" --trace "$2" --samples 2 --period 1500 "${@:3}" -o "$case" \
    >/dev/null
  cp -r "$case/binaries" "$seeds/"
  add_capture "$name" "$case/perf.data" 40 50 54 60
  "$lbrsim" script -i "$case" --itrace=be -F tid,event,flags,ip,addr,sym,symoff |
    sed -n '1,100{s/   */  /g;p}' >"$seeds/text/$name"
}

add_text() {
  "$lbrsim" script -i "$seeds/cases/shared-libraries" "${@:2}" >"$seeds/text/$1"
}

if (($# == 0)); then
  for path in "$scenarios"/*.yaml; do set -- "$@" "$(basename "$path" .yaml)"; done
fi
# The truth and text targets score their inputs against these two.
for name in $(printf '%s\n' shared-libraries nested-loops "$@" | sort -u); do
  add_scenario "$name"
done

for name in "$@"; do
  case $name in coroutines | exceptions | fork-exec | longjmp | retpoline | short-threads | signals)
    add_trace "$name" pt --trace-gap 5 --trace-gap-every 40
    add_trace "$name" bts --trace-buffer 30
    ;;
  esac
done
add_trace shared-libraries pt
"$lbrsim" script -i "$seeds/cases/shared-libraries-pt" --itrace=cr | sed -n 1,20p >"$seeds/text/calls"

add_text default
add_text fields --ns -F tid,time,ip,sym,dso --max-stack 4
add_text source --inline -F +pid,+srcline,+brstack --max-stack 4
add_text jsonl --format jsonl --max-stack 4

"$lbrsim" inject -i "$seeds/cases/shared-libraries" -o - >"$seeds/injected"
add_capture injected "$seeds/injected" 00 10

cp "$seeds/cases/shared-libraries/case.json" "$seeds/index/"
"$lbrsim" sweep "$scenarios/chain-43.yaml" --cpu haswell,skylake --seed 1,2 --stitch none,perf \
  -o "$seeds/sweep" >/dev/null
# It exits 1, for its find.
"$lbrsim" fuzz --resolver false -o "$seeds/finds" >/dev/null || true
cp "$seeds/sweep/sweep.jsonl" "$seeds/finds/fuzz.json" "$seeds/index/"

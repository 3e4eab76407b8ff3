#!/usr/bin/env bash
# Traces real programs, scores every stitcher on them, and rewrites the tables in docs/results.md.
# usage: accuracy.sh LBRSIM WORK_FOLDER
# Traces in WORK_FOLDER are used again; delete it to start afresh.
set -euo pipefail

lbrsim=$1
work=$2
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
results=$here/../../docs/results.md
c_source=/usr/share/doc/zlib1g-dev/examples/enough.c

# The stitchers' constants were fitted on the first group alone.
tuned=(cc1plus python3 cc1)
held_out=(sqlite3 cmake clang)
with_longjmp=(bash perl)
programs=("${tuned[@]}" "${held_out[@]}" "${with_longjmp[@]}")

# Sets `period`, which gives about 10,000 samples, and `command`.
describe() {
  # shellcheck disable=SC2016  # the programs' own variables
  case $1 in
    cc1plus) period=200000 command=("$(g++ -print-prog-name=cc1plus)" -quiet -fsyntax-only regex_map.ii -o /dev/null) ;;
    python3) period=50000 command=(/usr/bin/python3 -c 'import asyncio, unittest, json, email.message, http.client, argparse, decimal, ast, inspect; [ast.dump(ast.parse(inspect.getsource(m))) for m in (argparse, inspect)]') ;;
    cc1) period=60000 command=("$(gcc -print-prog-name=cc1)" -quiet -O2 -imultiarch x86_64-linux-gnu "$c_source" -o /dev/null) ;;
    sqlite3) period=25000 command=(sqlite3 :memory: ".read '$here/inputs/join.sql'") ;;
    cmake) period=40000 command=(cmake -P "$here/inputs/fibonacci.cmake") ;;
    clang) period=32000 command=(clang-19 -O1 -c "$c_source" -o /dev/null) ;;
    bash) period=20000 command=(bash -c 'f(){ if (( $1 < 2 )); then r=$1; return 0; fi; local a; f $(($1-1)); a=$r; f $(($1-2)); r=$((a+r)); return 0; }; f 15') ;;
    perl) period=35000 command=(perl -MPod::Text -e 'my $p = Pod::Text->new; $p->output_string(\my $s); $p->parse_file($INC{"Pod/Text.pm"}); require Math::BigFloat; require CPAN::Meta') ;;
  esac
}

# trace CASE PERIOD COMMAND...
trace() {
  [[ -d $1 ]] || "$lbrsim" trace -o "$1" --period "$2" --user-regs sp --stitch none --json -- "${@:3}" >/dev/null 2>"$1.log"
}

# score CASE SETTING FLAG...
score() { "$lbrsim" score "$1" --json "${@:3}" >"$1.$2.json" 2>/dev/null; }

# A job that fails ends the script, through `wait`.
running=0
in_background() {
  ((running < $(nproc))) || { wait -n; running=$((running - 1)); }
  "$@" &
  running=$((running + 1))
}

finish_jobs() {
  for (( ; running > 0; running--)); do wait -n; done
}

# table SETTING CASE_SUFFIX: exact / wrong / recall / profile error in percent. The mean leaves out
# the programs with longjmp.
table() {
  local files=("${programs[@]/%/$2.$1.json}")
  jq -rs --arg names "${programs[*]}" --argjson plain $((${#tuned[@]} + ${#held_out[@]})) '
    def tenth: . * 10 | round | "\(. / 10 | floor).\(. % 10)";
    def figures: .samples as $all | [.results[] | [100 * .exact / $all, 100 * .wrong / $all, 100 * .frame_recall, 100 * .profile_error]];
    def row($name; $samples): "| \($name) | \($samples) | \(map(map(tenth) | join(" / ")) | join(" | ")) |";
    def mean: transpose | map(transpose | map(add / length));
    def rows($from; $to): range($from; $to) as $i | .[$i] | .samples as $n | figures | row($names | split(" ")[$i]; $n);
    "| Program | Samples | \(.[0].results | map("`\(.stitcher)`") | join(" | ")) |",
    "|---|--:|\(.[0].results | map("--:|") | add)",
    rows(0; $plain), (.[:$plain] | map(figures) | mean | row("**Mean**"; "")), rows($plain; length)' "${files[@]}"
}

calibration() {
  local files=("${programs[@]/%/.$1.json}")
  jq -rs '"| Confidence | Frames | Right |", "|---|--:|--:|",
    ([.[].results[] | select(.stitcher == "best") | .by_confidence[]] | group_by(.confidence)[]
     | "| \(.[0].confidence) | \(map(.frames) | add) | \((map(.right) | add) / (map(.frames) | add) * 1000 | round / 10)% |")' "${files[@]}"
}

# Replaces what stands between the two markers of that name with standard input.
publish() {
  cat >table.md
  sed -i "/<!-- $1 -->/,/<!-- end -->/{/<!-- /!d}" "$results"
  sed -i "/<!-- $1 -->/r table.md" "$results"
}

mkdir -p "$work"
cd "$work"
g++ -E -x c++ "$here/inputs/regex_map.cc" -o regex_map.ii
for program in "${programs[@]}"; do
  describe "$program"
  in_background trace "$program" "$period" "${command[@]}"
  in_background trace "$program-sparse" 1000000 "${command[@]}"
done
finish_jobs

for program in "${programs[@]}"; do
  in_background score "$program" sp
  in_background score "$program" no-sp --without sp
  in_background score "$program" arch --without hw_idx --stitch safe,best
  in_background score "$program" arch-no-sp --without sp,hw_idx --stitch safe,best
  in_background score "$program" past --past-only --stitch safe,best
  in_background score "$program-sparse" sp
done
finish_jobs

for setting in sp no-sp arch arch-no-sp past; do table $setting "" | publish $setting; done
table sp -sparse | publish sparse
for setting in sp no-sp; do calibration $setting | publish calibration-$setting; done
echo "rewrote the tables in docs/results.md"

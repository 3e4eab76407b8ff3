#!/usr/bin/env bash
# usage: manual.sh [PAGE...]
# Runs the commands of the README and the guides, or of these pages, with the lbrsim on the PATH.
# It needs no privileges, and these packages beside lbrsim's:
#   autofdo bolt-19 clang-19 gcc libc6-dev linux-perf llvm-19 perl python3
#
# How to write a page for it:
# - Each block that opens with ```sh at the start of a line is run. Put output, and a line that only
#   shows a form, in a block of another kind.
# - A page starts in an empty folder, with one shell and no input. So its commands may use only real
#   programs, and the files and variables that earlier ones on that page have made.
# - A command is a line, and goes on after a backslash, in a quote and in a here-document.
# - It must exit with 0, and so must each part of a pipe. If its comment says "exits with 1", that
#   passes too.
# - It is skipped if it starts with ./dev, or if its comment says "needs an LBR" and there is none.
#   Nothing else is, and no later command may depend on a skipped one.
set -uo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
(($# > 0)) || set -- "$root/README.md" "$root"/docs/guides/*.md
command -v lbrsim >/dev/null || { echo "manual.sh: lbrsim is not on the PATH" >&2; exit 2; }
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT

lbrsim record --call-graph lbr -- true &>/dev/null
(($? == 77)) && has_lbr=false || has_lbr=true
readonly scratch has_lbr

# An open here-document only makes bash warn.
is_whole_command() {
  [[ $1 != *\\ && -z $(bash -n <<<"$1" 2>&1) ]]
}

# commands_of PAGE: prints each command, and a zero byte after it.
commands_of() {
  local line command='' is_in_block=false
  while IFS= read -r line; do
    if ! $is_in_block; then
      [[ $line != '```sh' ]] || is_in_block=true
    elif [[ $line == '```' ]]; then
      # What is left has a syntax error, and fails when it is run.
      [[ -z $command ]] || printf '%s\0' "$command"
      command='' is_in_block=false
    elif [[ -n $command || ! $line =~ ^[[:space:]]*(#|$) ]]; then
      command+=${command:+$'\n'}$line
      is_whole_command "$command" && printf '%s\0' "$command" && command=''
    fi
  done <"$1"
}

# report VERDICT COMMAND [REASON]
report() {
  printf '  %-8s%s%s\n' "$1" "${2%%$'\n'*}" "${3:+  ($3)}"
  echo "$1" >>"$scratch/verdicts"
}

run_command() {
  if [[ $1 == ./dev* ]]; then
    report skipped "$1" 'it builds the source tree'
  elif [[ $1 == *'# '*'needs an LBR'* ]] && ! $has_lbr; then
    report skipped "$1" 'this machine has no LBR'
  else
    eval "$1" </dev/null &>"$scratch/output"
    local status=$?
    if [[ $status == 0 || ($status == 1 && $1 == *'# '*'exits with 1'*) ]]; then
      report ran "$1"
    else
      report failed "$1" "exit code $status"
      tail -n 15 "$scratch/output" | sed 's/^/          | /'
    fi
  fi
}

run_page() (
  mapfile -d '' page_commands < <(commands_of "$1")
  ((${#page_commands[@]} > 0)) && cd "$(mktemp -d -p "$scratch")" || exit 1
  for page_command in "${page_commands[@]}"; do
    run_command "$page_command"
  done
)

for page in "$@"; do
  echo "${page#"$root"/}"
  run_page "$page" || report failed "$page" 'it has no commands, or one of them ended the shell'
done

count() { grep -cx "$1" "$scratch/verdicts"; }
echo "$(count ran) ran, $(count failed) failed, $(count skipped) skipped"
[[ $(count failed) == 0 ]]

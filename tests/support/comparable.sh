#!/usr/bin/env bash
# Takes from the text of `script`, be it perf's or ours, what perf has changed since 6.1. With that
# release installed, it changes nothing. docs/testing.md lists the differences.
# usage: comparable.sh <TEXT
set -euo pipefail

release=$(perf --version | cut -d' ' -f3 | cut -d. -f1,2)
is_after() { ! printf '%s\n' "$release" "$1" | sort -VC; }

is_after 6.1 || exec cat
edits=(
  # An address and its offset in the file have their place in the page in common.
  -e 's/^\t *[0-9a-f]*([0-9a-f]{3})( |$)/\t\1\2/'
  # A branch has a further field, about speculation.
  -e 's,(/[PM-]/[X-]/[A-]/[0-9]+/[A-Z_]*)/[A-Z_-]+,\1,g'
  # A blank comes before the file of a branch's end.
  -e '\,/[PM-]/[X-]/, s/ \(/(/g'
  # A thread loses its name at its first exit record.
  -e 's/^.*(PERF_RECORD_EXIT)/\1/'
  -e 's/ +/ /g; s/^ //'
)
if is_after 6.12; then
  edits+=(-e 's/tr (strt|end) jmp/tr \1/')
fi
exec sed -E "${edits[@]}"

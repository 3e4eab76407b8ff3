#!/usr/bin/env bash
# Counts the reasons for skips in CTest's log, since CTest does not show them. In CI, fails on a
# reason that is not in expected_skips.txt.
# usage: list_skips.sh LOG
set -euo pipefail

reasons=$(sed -n 's/^SKIPPED: //p' "$1" | sort)
[[ -n $reasons ]] || exit 0
echo "Skipped because:"
uniq -c <<<"$reasons"
[[ -n ${CI:-} ]] || exit 0
expected=$(dirname "${BASH_SOURCE[0]}")/expected_skips.txt
unexpected=$(grep -vxFf "$expected" <<<"$reasons" | uniq) || true
[[ -n $unexpected ]] || exit 0
printf 'CI does not expect a skip for these reasons:\n%s\n' "$unexpected" >&2
exit 1

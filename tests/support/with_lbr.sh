#!/usr/bin/env bash
# Runs lbrsim if this machine can record the branches that ARGUMENTS ask for, and otherwise skips.
# usage: with_lbr.sh LBRSIM ARGUMENT...
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/skips.sh"

mode=()
[[ " $* " != *" -b "* ]] || mode=(-b)
"$1" record "${mode[@]}" -- true >/dev/null
(($? != 77)) || skip "no LBR can be recorded"
exec "$@"

#!/usr/bin/env bash
# Runs a command if the installed perf is the release that lbrsim imitates, and otherwise skips.
# usage: with_stock_perf.sh COMMAND...
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/skips.sh"

skip_without perf
[[ $(perf --version 2>/dev/null) =~ version\ 6\.1($|\.) ]] || skip "the installed perf is not 6.1"
exec "$@"

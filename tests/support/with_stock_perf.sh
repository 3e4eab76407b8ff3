#!/usr/bin/env bash
# Runs a command if perf is installed, and otherwise skips.
# usage: with_stock_perf.sh COMMAND...
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/skips.sh"

skip_without perf
exec "$@"

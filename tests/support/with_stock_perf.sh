#!/usr/bin/env bash
# Runs a command if the installed perf is the release that lbrsim imitates, and otherwise exits 77.
# usage: with_stock_perf.sh COMMAND...
if [[ ! $(perf --version 2>/dev/null) =~ version\ 6\.1($|\.) ]]; then
  echo "SKIPPED: perf 6.1 is not installed"
  exit 77
fi
exec "$@"

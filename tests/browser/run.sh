#!/usr/bin/env bash
# Works lbrsim's pages in a browser. CHROMIUM may name another build of it.
# usage: run.sh LBRSIM
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=tests/support/skips.sh
source "$here/../support/skips.sh"

skip_without node
skip_without "${CHROMIUM:-chromium-headless-shell}"
exec node "$here/flame_viewer.mjs" "$1"

# shellcheck shell=bash
# For tests that are scripts to source. Only skip ends one as skipped; see skips.hpp.

skip() {
  echo "SKIPPED: $1"
  exit 113
}

skip_without() {
  command -v "$1" >/dev/null || skip "$1 is not installed"
}

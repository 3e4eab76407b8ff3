name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        debian: [12, 13]
    container:
      image: debian:${{ matrix.debian }}
      # Lets the tests record on the software clock.
      options: --cap-add PERFMON
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: /tmp/ccache
          key: ccache-${{ matrix.debian }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.debian }}-
      - run: .ci/run
        if: matrix.debian == 12
      # The lint's findings depend on the libraries' headers, so one release has the say.
      - run: ./dev test
        if: matrix.debian != 12

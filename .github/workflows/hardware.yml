name: hardware

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  validate:
    # A fork's code must never run on our own machine.
    if: >-
      github.event_name != 'pull_request' ||
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux, x64, intel-lbr]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev doctor
      # Without an LBR this exits 77, which fails the job; CTest alone would only skip.
      - run: ./dev validate -o validation
      - run: ./dev test -L hardware -E validate
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: validation
          path: validation
          if-no-files-found: ignore

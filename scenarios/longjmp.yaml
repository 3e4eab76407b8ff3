format: 1
about: >
  Thirty longjmps, each over three calls. They are jumps, so the ring keeps what they skip, and perf
  stitches the stale entries into a stack of 93 calls whose true depth is 3.
sampling: {period: manual, samples: 31}

functions:
  main:
    - loop: 30
      do:
        - setjmp: retry
          do: [call: attempt]
    - call: finish
  attempt: [call: fail]
  fail: [sample, longjmp: retry]
  finish: [call: report]
  report: [sample]

expect:
  truth: {deepest: 3}
  none: {deepest: 32, wrong_in_lbr: 30}
  perf: {deepest: 93, too_deep: 30}
  safe: {exact: 100%, deepest: 3}

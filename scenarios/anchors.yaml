format: 1
about: >
  A second, slow event copies the whole stack. Its samples unwind to the root, which the ring never
  reaches here, and are no part of the stitchers' scores.
cpu: arch-lbr
sampling: {period: 1000, samples: 1000, pebs_timing: true, stack_pointer: true, anchor_every: 50}

functions:
  main: [call: f1]
chains:
  f: {length: 60, leaf: [work: 1e9]}

expect:
  anchors: {exact: 19..20, complete: 100%, deepest: 61}
  none: {truncated: 1000}
  perf-6.1: {warns: never stitches a capture with stack copies}

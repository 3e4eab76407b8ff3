format: 1
about: >
  Linux 6.12 saves one ring for each type of core. A thread that moves finds its ring empty the first
  time, and on its way back finds calls that have long returned.
cpu: hybrid
sampling: {period: manual, samples: 3, ring_per_core_type: true}
machine: {time_slice: 1000}

functions:
  main: [call: outer, work: 1000, sample]
  outer: [call: inner]
  inner: [sample, work: 1200, sample]

expect:
  truth: {depths: [3, 3, 1]}
  none: {depths: [3, 0, 3], exact: 1, truncated: 1, wrong_in_lbr: 1}

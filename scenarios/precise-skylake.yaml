format: 1
about: >
  Before Ice Lake a PEBS record has no ring, so ring and stack pointer are the interrupt's. Here each
  sample is of a call, and its interrupt comes one, two and no calls further in.
cpu: skylake
sampling: {period: manual, samples: 3, pebs_timing: true, skid: 50, stack_pointer: true}

functions:
  main:
    - [sample, call: slow]
    - [sample, call: by_way_of]
    - [sample, call: quick, work: 100]
  slow: [work: 100]
  by_way_of: [call: slow]
  quick: [work: 10]

expect:
  truth: {depths: [1, 1, 1]}
  perf-6.1: {depths: [2, 3, 1]}
  none: {depths: [1, 3, 1], exact: 2, wrong_in_lbr: 1}

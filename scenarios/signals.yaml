format: 1
about: >
  Delivering a signal pushes nothing, but the handler's return pops, so each signal costs the ring
  its innermost entry.
sampling: {period: manual, samples: 3}

functions:
  main: [call: outer]
  outer: [call: inner]
  inner: [sample, signal: on_signal, sample]
  on_signal: [sample]

expect:
  truth: {depths: [3, 3, 3]}
  none: {depths: [3, 3, 2], exact: 2, wrong_in_lbr: 1}
  safe: {wrong: 0}

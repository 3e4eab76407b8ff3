format: 1
about: >
  Depths on both sides of one and two turns of the ring, from every starting slot: each signal's
  return moves the top of the ring by one. A sample holds the newest 32 calls at most.
sampling: {period: manual, samples: 192}

functions:
  main:
    - call: f2
    - signal: on_signal
  on_signal: []
  f2: [call: g1]

chains:
  # g1 is at depth 3.
  g:
    length: 63
    down: {29: [sample], 30: [sample], 31: [sample], 61: [sample], 62: [sample], 63: [sample]}

expect:
  truth: {depths: [31, 32, 33, 63, 64, 65]}
  none: {depths: [31, 32, 32, 32, 32, 32], deepest: 32, exact: 64, wrong: 0}
  perf: {wrong: 0}
  safe: {exact: 100%}

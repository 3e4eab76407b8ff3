format: 1
about: >
  Down to 43, then back to 20 and to 8. The overflow destroyed the outer 11 entries, and returns do
  not bring them back. perf's rule misses the match at 20, and at 8 the ring is empty, from which
  perf 6.1 prints a junk frame.
sampling: {period: manual, samples: 4}

entry: f1
chains:
  f:
    length: 43
    down: {31: [sample]}
    leaf: [sample]
    up: {20: [sample], 8: [sample]}

expect:
  truth: {depths: [31, 43, 20, 8]}
  none: {depths: [31, 32, 9, 0], wrong: 0}
  perf: {depths: [31, 43, 9, 0], wrong_function: 0}
  perf-6.1: {depths: [31, 43, 9, 0], wrong_function: 1}
  safe: {exact: 100%}

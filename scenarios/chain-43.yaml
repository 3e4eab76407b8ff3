format: 1
about: >
  A chain 43 calls deep, sampled once on the way down at depth 31. Stitching was made for this: the
  ring holds 32 calls, and the earlier sample gives the other 11.
sampling: {period: manual, samples: 2}

entry: f1
chains:
  f:
    length: 43
    down: {31: [sample]}
    leaf: [sample]

expect:
  none: {depths: [31, 32], truncated: 1, complete: 1}
  perf: {depths: [31, 43], exact: 100%}
  perf-6.1: {depths: [31, 43]}
  safe: {exact: 100%}

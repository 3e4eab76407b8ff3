format: 1
about: The 43-deep chain, recorded to a pipe. perf 6.1 never stitches one, and does not say so.
sampling: {period: manual, samples: 2, pipe: true}

entry: f1
chains:
  f:
    length: 43
    down: {31: [sample]}
    leaf: [sample]

expect:
  perf: {depths: [31, 43]}
  perf-6.1: {depths: [31, 32], warns: never stitches a pipe}
  safe: {exact: 100%}

format: 1
about: The 43-deep chain in a capture whose header does not give the ring's depth.
sampling: {period: manual, samples: 2, capabilities: false}

entry: f1
chains:
  f:
    length: 43
    down: {31: [sample]}
    leaf: [sample]

expect:
  perf: {depths: [31, 32], warns: --lbr-depth}
  safe: {exact: 100%}

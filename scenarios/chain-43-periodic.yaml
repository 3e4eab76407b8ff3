format: 1
about: >
  The 43-deep chain under periodic sampling. Its outer functions work before they call, so that a
  sample sees them before the ring overflows.
sampling: {period: 10_000, samples: 20_000}

entry: f1
chains:
  f:
    length: 43
    down: {31: [work: 20_000]}
    leaf: [work: 1e9]

expect:
  none: {deepest: 32, exact: ..1%}
  perf: {deepest: 43, exact: 100%}
  safe: {exact: 100%}

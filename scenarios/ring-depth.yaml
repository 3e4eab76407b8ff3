format: 1
about: >
  A ring of 100 entries, deeper than any CPU's, holds a stack of 100 calls and not one more. Try
  'lbrsim sweep deep --ring-depth 16..256:x2'.
sampling: {period: manual, samples: 2, ring_depth: 100}

entry: f1
chains:
  f: {length: 101, down: {100: [sample]}, leaf: [sample]}

expect:
  none: {depths: [100, 100], exact: 1, truncated: 1}
  perf: {exact: 100%}

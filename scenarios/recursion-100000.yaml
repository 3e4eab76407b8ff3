format: 1
about: Mutual recursion 100,000 calls deep, which the model runs without using the host's stack.
sampling: {period: manual, samples: 3}

functions:
  main:
    - {call: even, depth: 99_999}
  even:
    - {recurse: odd, else: [sample]}
  odd:
    - {recurse: even, else: [sample]}

expect:
  truth: {depths: [100_000, 100_000, 100_000]}
  none: {deepest: 32, truncated: 100%}

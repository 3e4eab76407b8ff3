format: 1
about: >
  A generated program of 2,000 functions in 60 layers, sampled at a period that lets the ring drain
  between samples, as it does in real programs.
sampling: {period: 50_000, samples: 5000}

functions:
  main: [call: g]
graphs:
  g: {functions: 2000, layers: 60, branching: 1.35, seed: 3}

expect:
  none: {wrong: 0, exact: ..20%}
  # The outer calls change where no ring can see it, so little can be added.
  safe: {wrong: ..0.5%, function_recall: 50%..}
  best: {wrong: ..3%, function_recall: 50%..}

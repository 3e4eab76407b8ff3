format: 1
about: >
  One function enters a deep chain twice, once through a pointer, and no ring shows either call. The
  code names only the direct one, but safe must not take it for both. Found by lbrsim fuzz.
sampling: {period: manual, samples: 100}

functions:
  main: [{call: f1, via: pointer}, call: f1]
chains:
  f: {length: 40, leaf: [sample]}

expect:
  safe: {wrong: 0, deepest: 33..}
  best: {wrong: 0, function_recall: 90%..}

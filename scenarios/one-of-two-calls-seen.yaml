format: 1
about: >
  One function has two calls to a deep chain, and only the first is ever sampled on the way down.
  Both put the chain at the same position, so safe claims only the function. Found by lbrsim fuzz.
sampling: {period: manual, samples: 300, stack_pointer: true}

functions:
  main: [{call: f1, depth: 2}, call: f1]
  probe: [sample]
chains:
  f:
    length: 40
    down: {25: [recurse: probe]}
    leaf: [sample]

expect:
  none: {wrong: 0}
  # A known limit: each sample under the second call.
  safe: {wrong: 0, whole: 100%}

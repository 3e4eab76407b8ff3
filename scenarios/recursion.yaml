format: 1
about: >
  Recursion to a random depth. Every entry looks like every other, so perf's rule keeps matching, and
  its stacks grow far deeper than any true one.
sampling: {period: manual, samples: 2000}

functions:
  main:
    - {call: walk, depth: 1..100}
  walk:
    - recurse: walk
      else: [sample]

expect:
  truth: {deepest: 101}
  none: {wrong: 0}
  perf: {wrong: 25%.., too_deep: 15%.., deepest: 200..}
  safe: {wrong: 0, too_deep: 0, function_recall: 55%..}
  best: {wrong: ..8%, function_recall: 65%..}

format: 1
about: >
  The 43-deep chain, sampled only at its leaf. No sample shows the outer 11 calls, so the stack must
  be marked as cut. perf prints the 32 calls as if they were all.
  Each function has one caller in the code, so `safe` finds the rest there.
sampling: {period: manual, samples: 10}

entry: f1
chains:
  f: {length: 43, leaf: [sample]}

expect:
  perf: {deepest: 32, truncated: 100%, complete: 0}
  safe: {exact: 100%, complete: 100%}

format: 1
about: >
  A coroutine's function is also called directly, and is too deep for a ring to show how it was
  entered. The code shows only the call, which safe must not take. Found by lbrsim fuzz.
sampling: {period: manual, samples: 2}

functions:
  main: [resume: f1, call: f1]
chains:
  f: {length: 33, leaf: [sample]}

expect:
  none: {wrong: 0}
  # A known limit: the sample in the coroutine.
  safe: {wrong: 0}

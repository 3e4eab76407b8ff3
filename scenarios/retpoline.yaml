format: 1
about: >
  A call through a retpoline is two pushes and a pop, so one entry is left, and it names the thunk as
  its target. The call sites are right, but perf 6.1 takes the thunk for the leaf.
sampling: {period: manual, samples: 10}

functions:
  main:
    - {call: {read: 1, write: 1}, via: retpoline}
  read: [sample]
  write: [sample]

expect:
  none: {exact: 100%, deepest: 2}
  perf-6.1: {wrong_function: 100%}
  safe: {exact: 100%}

format: 1
about: >
  Thousands of short threads that use the same few ids again. Each has a match and then a miss, which
  made perf leak; and none may inherit the frames of an earlier thread with its id.
sampling: {period: manual, samples: 9000}
machine: {cores: 2, thread_ids: 8}

functions:
  main:
    - {thread: f1, count: 4}
chains:
  f:
    length: 43
    down: {31: [sample]}
    leaf: [sample]
    up: {5: [sample]}

expect:
  perf: {exact: 6000, truncated: 3000, deepest: 43}
  safe: {exact: 100%}

format: 1
about: >
  A thread pool runs each job through a thunk that ends in a tail call. The ring's newest entry still
  names the thunk, and perf 6.1 takes that for the running function.
sampling: {period: 1000, samples: 1000}

functions:
  main:
    - {thread: pool_worker, count: 2}
  pool_worker:
    - {loop: 100, do: [call: [thunk]]}
  thunk:
    - tail_call: job
  job: [work: 10_000]

expect:
  perf: {exact: 100%, wrong_function: 0}
  perf-6.1: {wrong_function: 99%..}
  safe: {exact: 100%}

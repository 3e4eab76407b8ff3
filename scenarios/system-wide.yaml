format: 1
about: >
  Two threads share one CPU under 'perf record -a'. Linux empties the ring at every switch, so each
  thread's stack is cut from its second slice on, and the resolver says why.
sampling: {period: 10_000, samples: 1000, system_wide: true}
machine: {cores: 1, time_slice: 100_000}

functions:
  main:
    - {thread: f1, count: 2}
chains:
  f: {length: 10, leaf: [work: 1e9]}

expect:
  perf: {truncated: 95%.., wrong: 0, false_complete: 0, warns: context switch}
  safe: {wrong: 0, frame_recall: 90%..}
  best: {wrong: 0, function_recall: 95%..}

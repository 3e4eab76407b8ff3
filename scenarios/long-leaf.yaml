format: 1
about: >
  Samples spread over the lines of one long leaf. perf 6.1 prints the leaf's entry address for all of
  them, so the cost of each line is lost.
sampling: {period: 1000, samples: 1000}

functions:
  main: [call: leaf]
  leaf:
    - work: 10_000
    - work: 30_000
    - work: 60_000

expect:
  perf: {exact: 100%, wrong_ip: 0}
  perf-6.1: {wrong_ip: 99%.., wrong_function: ..1%}
  safe: {exact: 100%, wrong_ip: 0}

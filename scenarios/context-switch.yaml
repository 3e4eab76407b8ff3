format: 1
about: >
  The threads of system-wide.yaml, recorded per task. Linux saves and restores the ring at each
  switch, across CPUs too, so nothing is lost.
sampling: {period: 10_000, samples: 1000}
machine: {cores: 2, time_slice: 100_000, migrate: true}

functions:
  main:
    - {thread: f1, count: 3}
chains:
  f: {length: 10, leaf: [work: 1e9]}

expect:
  none: {exact: 100%, complete: 100%}

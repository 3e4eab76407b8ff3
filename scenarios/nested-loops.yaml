format: 1
about: >
  An inner loop whose length varies, inside an outer one. The default filter collapses both, and
  reports the inner loop's mean length, which a single stay has only about half of the time.
sampling: {mode: branches, period: 997, samples: 2000}

functions:
  main:
    - loop: 3
      do:
        - work: 2
        - {loop: 2..6, do: [work: 3]}
    - call: f1
chains:
  f: {length: 4}

expect:
  loops: {missed: 0, collapsed: 100%, right_count: 40%..60%, cycles_kept: 100%}
  perf-loops: {right_count: ..10%}

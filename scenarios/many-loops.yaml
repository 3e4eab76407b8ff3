format: 1
about: >
  Loops of many shapes and lengths under periodic sampling, with system calls between them. Shows how
  often perf's hash-based filter misses a loop.
sampling: {mode: branches, period: 1009, samples: 10_000}

functions:
  main: [call: f1, syscall: 50]
  step: [work: 5]
  pair: [call: step, call: step]
chains:
  f:
    length: 60
    each:
      - {loop: 3..12, mispredict: 5%, do: [work: 8]}
      - {loop: 2..6, do: [call: step]}
      - {if: 30%, then: [{loop: 2..4, do: [call: pair]}]}

expect:
  loops: {missed: 0, collapsed: 100%, right_count: 99%.., cycles_kept: 100%}
  perf-loops: {missed: 1%.., right_count: ..10%}

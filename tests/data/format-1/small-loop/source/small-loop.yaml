format: 1
about: >
  A loop of three branches, run seven times, in plain-branch mode. The default filter reports seven
  iterations. perf's removes only some of the repetitions, and counts one for each removal.
sampling: {mode: branches, period: manual, samples: 1000, branch_types: true}

functions:
  main:
    - call: warm_up
    - loop: 7
      mispredict: 10%
      do: [call: step]
    - sample
  step: [work: 10]
  warm_up: [call: f1]
chains:
  f: {length: 8}

expect:
  loops: {loops: 1000, collapsed: 100%, right_count: 100%, cycles_kept: 100%, mispredictions_kept: 100%}
  perf-loops: {right_count: 0, mispredictions_kept: ..70%}

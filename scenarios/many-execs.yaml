format: 1
about: >
  Children that exec twice, one at once and one after a while, beside threads of their parent. All
  three programs lie at the same addresses.
sampling: {period: 300, samples: 1000}
machine: {cores: 2, time_slice: 500}

functions:
  main: [{loop: forever, do: [call: spawn]}]
  spawn:
    - fork: [call: busy, call: run_helper]
    - fork: [exec: helper]
    - {thread: busy, count: 2}
    - call: busy
    - join
  busy: [{loop: 100, do: [{call: descend, depth: 1..9}]}]
  descend: [work: 5, recurse: descend]
  run_helper: [exec: helper]

programs:
  helper:
    functions:
      main: [{loop: 2000, do: [call: help]}, call: hand_over]
      help: [work: 3]
      hand_over: [exec: last]
  last:
    functions:
      main: [{loop: 200, do: [call: finish]}]
      finish: [work: 3]

expect:
  safe: {exact: 100%}

format: 1
about: >
  A child inherits its parent's stack but starts with an empty ring. Exec clears the stack but not the
  ring, and maps another program at the same addresses.
sampling: {period: manual, samples: 4}

functions:
  main: [call: spawn]
  spawn:
    - fork: [sample, call: run_helper]
    - join
    - sample
  run_helper: [sample, exec: helper]

programs:
  helper:
    functions:
      main: [call: help]
      help: [sample]

expect:
  truth: {depths: [2, 3, 2, 2]}
  none: {depths: [0, 1, 3, 2], exact: 1, truncated: 2, wrong_in_lbr: 1}
  safe: {exact: 100%}

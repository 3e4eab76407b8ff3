format: 1
about: >
  A recursive-descent interpreter whose stack goes far past the ring, and whose errors leave by
  longjmp. Stitching recovers frames that the ring has lost, and it also adds frames that are false.
cpu: skylake
seed: 1
sampling: {period: 10_000, samples: 20_000}

functions:
  main:
    - call: load_script
    - loop: 20
      do: [call: run_statement]

  load_script:
    - work: 40_000

  run_statement:
    - setjmp: on_error
      do:
        - call: evaluate
          depth: 2..60
      else: [call: report_error]

  # Each level is two calls: evaluate, then one kind of node.
  evaluate:
    - work: 500..4000
    - recurse: {add: 4, multiply: 3, call_function: 2, index: 1}
      else: [call: read_variable]
    - work: 200..1000

  add: [work: 300..2000, call: evaluate, work: 200]
  multiply: [work: 300..2000, call: evaluate, work: 400]
  call_function: [call: bind_arguments, call: evaluate]
  index: [work: 500, call: evaluate, call: check_bounds]

  bind_arguments: [work: 1000..3000]
  check_bounds: [work: 300]

  read_variable:
    - work: 5_000..40_000
    - if: 3%
      then: [longjmp: on_error]

  report_error: [work: 20_000]

expect:
  none: {frame_recall: 40%..60%, wrong: 0.5%..3%, deepest: 32}
  # Far more frames, but also twice the wrong stacks, some deeper than any true one.
  perf: {frame_recall: 80%.., wrong: 2.5%.., deepest: 130..}
  truth: {deepest: 120..125}
  safe: {function_recall: 55%.., wrong: ..0.5%}
  best: {function_recall: 88%.., wrong: ..2%}

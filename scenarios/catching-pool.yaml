format: 1
about: >
  Threads serve requests, and catch the exceptions of a deep parser. What a throw leaves in the ring
  must not be learned as the caller of the thread's function.
sampling: {period: 20_000, samples: 2000, stack_pointer: true}

functions:
  main: [{thread: serve, count: 3}, join]
  serve:
    - loop: forever
      do:
        - try: [call: layer1]
          catch: [call: complain]
  parse:
    - work: 100..400
    - recurse: parse
      else: [{if: 5%, then: [throw]}, work: 2000]
  complain: [work: 3000]
chains:
  layer: {length: 12, each: [work: 50], leaf: [{call: parse, depth: 2..40}]}

expect:
  none: {wrong: 1%..}
  safe: {wrong: ..0.5%, function_recall: 85%..}
  best: {wrong: ..2%, function_recall: 90%..}

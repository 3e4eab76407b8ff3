format: 1
about: >
  Two callers in turn start a recursion 2,000 calls deep. The stack pointer counts it, and the outer
  calls of one descent must not be kept for the next.
parameters: {depth: 2000}
sampling: {period: 1000, samples: 500, stack_pointer: true}

functions:
  main:
    - {loop: forever, do: [call: parse, call: render]}
  parse:
    - {work: 3000}
    - {call: even, depth: $depth}
  render:
    - {work: 3000}
    - {call: even, depth: $depth}
  even:
    - {work: 50}
    - {recurse: odd}
  odd:
    - {work: 50}
    - {recurse: even}

expect:
  none: {deepest: 32}
  safe: {exact: 100%}
  best: {exact: 100%}

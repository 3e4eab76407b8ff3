format: 1
about: >
  A recursion whose frames vary in size, so the stack pointer no longer tells its depth. Such a
  function keeps its frame pointer, as it does under any compiler.
sampling: {period: 2000, samples: 2000, stack_pointer: true}

functions:
  main: [{call: parse, depth: 2..60}]
  parse: [alloca: 0..2000, work: 200, recurse: parse]

expect:
  truth: {deepest: 55..61}
  none: {wrong: 0, deepest: 32}

format: 1
about: >
  A copy of 1,024 bytes holds the return addresses of eight frames of 128, and the stack is cut
  there. The stack pointer gives the depth of the rest.
sampling: {period: manual, samples: 2, call_graph: dwarf, copy_bytes: 1024}

functions:
  main: {frame: 120, do: [{call: descend, depth: 4}, {call: descend, depth: 40}]}
  descend: {frame: 120, do: [{recurse: descend, else: [sample]}]}

expect:
  truth: {depths: [5, 41]}
  dwarf: {depths: [5, 8], exact: 1, truncated: 1, complete: 1}
  best: {depths: [5, 41], wrong: 0}

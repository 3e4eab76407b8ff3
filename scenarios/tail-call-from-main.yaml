format: 1
about: >
  A chain is entered by a call that the rings show, and by a tail call from main, whose own entry is
  always lost. No ring speaks for the root, but safe must count it as a rival. Found by lbrsim fuzz.
sampling: {period: manual, samples: 100}

functions:
  main: [call: f1, tail_call: g1]
chains:
  f: {length: 27, leaf: [call: g1]}
  g: {length: 5, leaf: [sample]}

expect:
  safe: {wrong: 0}

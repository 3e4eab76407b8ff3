format: 1
about: >
  A function is called directly and through a retpoline. The second entry names the thunk, not the
  function, and safe must not replace it with the direct call. Found by lbrsim fuzz.
sampling: {period: manual, samples: 100}

functions:
  main: [call: leaf, {call: leaf, via: retpoline}]
  leaf: [sample]

expect:
  none: {exact: 100%}
  safe: {exact: 100%}

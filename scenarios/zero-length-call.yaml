format: 1
about: >
  A call to the next instruction, on a CPU that pushes it. Linux hides the entry, but it absorbs the
  next return, which leaves a stale call behind.
sampling: {period: manual, samples: 2}
machine: {pushes_zero_length_calls: true}

functions:
  main: [call: find_self, sample]
  find_self: [zero_length_call, sample]

expect:
  truth: {depths: [2, 1]}
  none: {depths: [2, 2], exact: 1, wrong_in_lbr: 1}
  safe: {exact: 100%}

format: 1
about: >
  A signal handler is also called as a function. A signal leaves no entry, so the ring does not lead
  to the handler, and safe must not supply the call that the code shows. Found by lbrsim fuzz.
sampling: {period: manual, samples: 2}

functions:
  main: [signal: handler, call: handler]
  handler: [sample]

expect:
  # A known limit: the sample under the signal.
  safe: {wrong: 0}

format: 1
about: >
  A C++ exception leaves by a jump, so the frames that it unwinds stay in the ring, and the
  unwinder's own with them.
sampling: {period: manual, samples: 2}

functions:
  main:
    - try: [call: parse]
      catch: [call: recover]
  parse: [call: read_token]
  read_token: [sample, throw]
  recover: [sample]

expect:
  truth: {depths: [3, 2]}
  none: {depths: [3, 6], exact: 1, wrong_in_lbr: 1}
  safe: {exact: 100%}

format: 1
about: >
  swapcontext is a call on one stack and a return on another, so the ring never learns of the switch,
  and shows the coroutine on top of whoever resumed it.
sampling: {period: manual, samples: 3}

functions:
  main: [call: schedule]
  schedule: [resume: producer, sample, resume: producer]
  producer: [call: produce]
  produce: [sample, yield, sample]

expect:
  truth: {depths: [2, 2, 2]}
  none: {depths: [4, 4, 4], wrong_in_lbr: 3}
  safe: {wrong: 0, exact: 2..}
  best: {wrong: 0}

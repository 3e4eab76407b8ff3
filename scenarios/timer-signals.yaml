format: 1
about: A timer's signal arrives at any instruction, and each one takes an entry from the ring.
sampling: {period: 5000, samples: 2000}

timers: {on_tick: 200_000..400_000}
functions:
  main: [call: f1]
  on_tick: [work: 500]
chains:
  f: {length: 12, each: [work: 200], leaf: [work: 20_000..200_000]}

expect:
  none: {wrong_in_lbr: 5%..}
  safe: {wrong: 0, exact: 95%..}

format: 1
about: >
  Before Ice Lake a precise sample pairs the ip at the overflow with the ring at the interrupt. In
  short functions the leaf and the calls then belong to different moments.
cpu: skylake
sampling: {period: 5000, samples: 2000, skid: 20..60}

functions:
  main: [call: short_one, call: another]
  short_one: [work: 40]
  another: [work: 40]

expect:
  none: {wrong_in_lbr: 50%.., wrong_ip: 0}

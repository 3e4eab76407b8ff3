format: 1
about: >
  A precise event, as perf opens by default. The ring is from after the sampled instruction, so a
  sampled call is in it already, and a sampled return has taken its own entry out.
cpu: arch-lbr
sampling: {period: 1000, samples: 5000, pebs_timing: true, stack_pointer: true}

# Ten instructions a round, of which one is the call and one the return.
functions:
  main: [call: outer]
  outer: [{loop: forever, do: [call: inner]}]
  inner: [work: 5]

expect:
  none: {wrong: 8%..12%, too_deep: 0, wrong_ip: 0}
  perf-6.1: {wrong: 17%..23%, too_deep: 8%..12%}

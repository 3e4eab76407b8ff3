format: 1
about: >
  From Ice Lake on the ring is in the PEBS record, but Linux before 6.15 gives the interrupt's stack
  pointer. Each ring here is right, and the stack pointer is that of a call not yet made.
cpu: icelake
sampling:
  {period: manual, samples: 100, pebs_timing: true, skid: 50, stack_pointer: true,
   late_stack_pointer: true}

functions:
  main: [call: early]
  early: [sample, work: 10, call: late]
  late: {frame: 4096, do: [work: 100]}

expect:
  none: {exact: 100%, deepest: 2}

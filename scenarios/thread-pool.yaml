format: 1
about: >
  Threads as real ones are: their stacks lie 2 MiB apart, start_thread reaches their function through
  a pointer, and the binary shows which functions have their address taken.
cpu: arch-lbr
sampling: {period: 2000, samples: 2000, stack_pointer: true}
machine: {cores: 2, time_slice: 50_000, thread_stack: 0x200000, start_thread: true, pointer_tables: true}

functions:
  main: [{thread: worker, count: 4}, join]
  worker: [{loop: forever, do: [call: [short_job, long_job]]}]
  short_job: [work: 5000]
  long_job: [call: f1]
chains:
  f: {length: 40, leaf: [work: 5000]}

expect:
  # clone, start_thread, worker, long_job, and all of the chain but its leaf.
  truth: {deepest: 43}
  none: {wrong: 0, deepest: 32}

format: 1
about: >
  Stack copies unwind to the truth through every kind of frame: with and without a frame pointer, of
  varying size, in a library, under a signal, in a coroutine and in a thread.
sampling: {period: 700, samples: 1000, call_graph: dwarf, copy_bytes: 16_384}
machine: {start_thread: true, load_address: 0x555500000000}
timers: {on_tick: 3000..9000}

functions:
  main: [{thread: worker}, call: worker, resume: generator, join]
  worker: [{call: descend, depth: 1..12}]
  descend: [alloca: 0..200, work: 20, {recurse: optimised, else: [syscall: 100]}]
  generator: [{loop: forever, do: [call: worker, yield]}]
  on_tick: {frame_pointer: kept, do: [work: 200]}

libraries:
  shared:
    functions:
      optimised: {frame_pointer: reused, do: [work: 20, call: plain]}
      plain: [work: 20, call: descend]

expect:
  dwarf: {exact: 100%, complete: 100%}

format: 1
about: >
  A position-independent program calls into a library through its PLT, and is called back. A PLT stub
  is a jump, and adds no frame.
sampling: {period: 97, samples: 2000, stack_pointer: true}
machine: {load_address: 0x5555_5555_4000}

functions:
  main: [call: sort]
  compare: [work: 20]

libraries:
  libsort.so:
    functions:
      sort: [{loop: 3, do: [call: [compare], call: copy]}]
  libcopy.so:
    functions:
      copy: [work: 10]

expect:
  none: {exact: 100%, complete: 100%, deepest: 3}

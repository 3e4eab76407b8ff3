format: 1
about: >
  Samples in the kernel carry the user call stack below the kernel's own frames. Some samples are
  lost, and the resolver counts them.
sampling: {period: 2000, samples: 1000, lost: 5%}

functions:
  main: [call: copy]
  copy: [call: read_block, work: 3000]
  read_block: [syscall: 5000]

expect:
  none: {exact: 100%, wrong_ip: 0, warns: lost}

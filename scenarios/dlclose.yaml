format: 1
about: >
  A longjmp leaves a library's call in the ring. Before Arch LBR the driver decodes every entry, so
  that one is hidden while the library is closed, and back once it is open again.
cpu: skylake
sampling: {period: manual, samples: 3}

functions:
  main:
    - {setjmp: out, do: [call: plugin_run]}
    - [sample, dlclose: plugin, sample, dlopen: plugin, sample]

libraries:
  plugin:
    functions:
      plugin_run: [longjmp: out]

expect:
  truth: {depths: [1, 1, 1]}
  none: {depths: [3, 2, 3]}

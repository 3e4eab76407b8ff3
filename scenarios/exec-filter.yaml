format: 1
about: >
  An exec leaves the ring alone, but the new program has no calls where the old one had them. Before
  Arch LBR the driver's filter hides those entries; with --cpu arch-lbr all four are there.
cpu: skylake
sampling: {period: manual, samples: 1}

functions:
  main: [call: first]
  first: [call: second]
  second: [call: third]
  third: [exec: other]

programs:
  other:
    functions:
      main: [work: 16, work: 16, work: 16, work: 16, sample]

expect:
  none: {depths: [1], exact: 100%}

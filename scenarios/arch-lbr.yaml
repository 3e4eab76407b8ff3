format: 1
about: >
  The 43-deep chain on Architectural LBR, which has no top-of-stack index. perf's rule cannot match,
  and the resolver says so.
cpu: arch-lbr
sampling: {period: manual, samples: 2}

entry: f1
chains:
  f:
    length: 43
    down: {31: [sample]}
    leaf: [sample]

expect:
  perf: {depths: [31, 32], warns: hw_idx never changes}
  safe: {exact: 100%}

format: 1
about: >
  A chain of calls whose depth is a parameter, with work in every link. The ring alone is exact until
  the stack outgrows it. To see where: lbrsim sweep scenarios/chain-depth.yaml --vary depth=8..128:8
parameters:
  depth: 48
  work: 500..3000
sampling: {period: 30_000, jitter: 90%, samples: 1000}

entry: f1
chains:
  f:
    length: $depth
    each: [work: $work]
    leaf: [work: 20_000]

expect:
  truth: {deepest: $depth}
  none: {deepest: 32, wrong: 0}
  # There is only one path, so no stitch can be false.
  perf: {wrong: 0}

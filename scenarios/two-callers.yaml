format: 1
about: >
  Two callers share one 40-deep chain, and only the first is ever sampled on the way down. perf finds
  the same entry in the same slot, and attaches the second caller's chain to the first.
sampling: {period: manual, samples: 300}

functions:
  main: [call: parse, call: render]
  parse: [{call: f1, depth: 2}]
  render: [call: f1]
  probe: [sample]

chains:
  f:
    length: 40
    down: {25: [recurse: probe]}
    leaf: [sample]

expect:
  none: {wrong: 0}
  perf: {wrong: 100, wrong_in_lbr: 0, false_complete: 100}
  safe: {wrong: 0}

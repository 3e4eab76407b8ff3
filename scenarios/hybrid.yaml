format: 1
about: >
  A hybrid CPU, whose two PMUs give the ring's depth where perf 6.1 does not look.
  The thread moves between the two kinds of core, and its samples between the two events.
cpu: hybrid
sampling: {period: 1000, samples: 200, precise: false}
machine: {time_slice: 10_000}

entry: f1
chains:
  f: {length: 20, leaf: [work: 1e9]}

expect:
  perf: {exact: 100%, warns: hw_idx never changes}
  perf-6.1: {warns: never stitches a hybrid}
  safe: {exact: 100%}

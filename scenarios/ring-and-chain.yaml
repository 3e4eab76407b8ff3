format: 1
about: >
  Every real LBR sample carries a frame-pointer chain too. Here it reaches the root, 44 calls away,
  but no stitcher is given it.
cpu: arch-lbr
sampling: {period: 1000, samples: 200}
machine: {frame_pointer: kept}

functions:
  main: [call: f1]
chains:
  f: {length: 43, leaf: [work: 1e9]}

expect:
  truth: {deepest: 44}
  none: {truncated: 100%, deepest: 32}

format: 1
about: >
  Frame-pointer chains. One is whole where all code keeps the frame pointer, skips the caller of a
  function that leaves it alone, and ends or goes astray in one that has put data there.
sampling: {period: manual, samples: 3, call_graph: fp}
machine: {frame_pointer: kept}

functions:
  main: [call: keeps, call: omits, call: reuses]
  keeps: [call: leaf]
  omits: {frame_pointer: omitted, do: [call: leaf]}
  leaf: [sample]

libraries:
  optimised:
    frame_pointer: reused
    functions:
      reuses: [call: leaf]

expect:
  truth: {depths: [3, 3, 3]}
  fp: {depths: [3, 2], exact: 1}

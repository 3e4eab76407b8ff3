format: 1
about: Shrunk from program 13 of lbrsim fuzz --seed 1.
sampling: {period: manual, samples: 9}
functions:
  main: [sample, {setjmp: out, do: [call: e1]}]
chains:
  e: {length: 31, leaf: [{if: 50%, then: [longjmp: out]}]}
expect:
  perf: {wrong: ..5}

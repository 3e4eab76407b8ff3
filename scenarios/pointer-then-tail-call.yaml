format: 1
about: >
  A pointer call is seen on its way to a function that ends in a tail call to a deep chain. Another
  pointer call beside it never runs, and must not keep safe from the one that is known to lead there.
sampling: {period: manual, samples: 1000}

functions:
  main:
    - {call: parse, via: pointer}
    - if: 0%
      then: [{call: report, via: pointer}]
  parse: [sample, tail_call: f1]
  report: [work: 1]
chains:
  f: {length: 33, leaf: [sample]}

expect:
  safe: {whole: 100%}

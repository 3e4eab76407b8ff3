format: 1
about: >
  A longjmp goes back into a recursive function, past other frames of that same function. Only the
  setjmp tells which of them it lands in.
sampling: {period: manual, samples: 50}

functions:
  main:
    - setjmp: top
      do: [{call: evaluate, depth: 12}]
  evaluate:
    - if: 20%
      then:
        - setjmp: top
          do: [{recurse: evaluate, else: [longjmp: top]}]
          else: [sample]
      else: [{recurse: evaluate, else: [longjmp: top]}]

expect:
  truth: {deepest: 13}
  none: {too_deep: 100%}

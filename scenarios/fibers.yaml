format: 1
about: >
  Three fibers take turns through one yield function, each time from another depth of a recursion.
  Neither a ring nor a trace shows which of them a switch resumes, and a stack that only counts calls
  and returns runs away.
sampling: {period: manual, samples: 1000}

functions:
  main: [{call: schedule, depth: 1..20}]
  schedule:
    - recurse: schedule
      else: [resume: reader, resume: parser, resume: writer]
  reader: [{loop: forever, do: [call: pause, sample]}]
  parser: [{loop: forever, do: [call: parse]}]
  parse: [call: pause, sample]
  writer: [{loop: forever, do: [call: pause, sample]}]
  pause: [yield]

expect:
  truth: {deepest: 2}
  none: {exact: 0}

#pragma once

namespace lbrsim::test {

/// At `gapping_confidence`, its deep samples can have neither `parse` nor `render`, which leaves a
/// gap, nor either of the two calls in `walk`, which leaves a guessed site. Every other call is the
/// only one of its function.
inline constexpr const char* gapped_scenario = R"(name: forks
sampling: {period: manual, samples: 1000}
functions:
  main: [sample, call: start]
  start: [call: parse, call: render]
  parse: [call: walk]
  render: [call: walk]
  walk: [call: f1, call: f1]
chains:
  f: {length: 40, leaf: [sample]}
)";
inline constexpr const char* gapping_confidence = "0.99";

}  // namespace lbrsim::test

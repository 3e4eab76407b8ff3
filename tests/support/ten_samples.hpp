#pragma once

#include <string>

namespace lbrsim::test {

/// Ten samples of equal weight: six in parse under main, three in parse under load, one in load.
inline const std::string ten_samples = R"(
name: demo
sampling: {period: manual, samples: 10}
functions:
  main: [{loop: 6, do: [call: parse]}, call: load]
  load: [{loop: 3, do: [call: parse]}, sample]
  parse: [sample]
)";

}  // namespace lbrsim::test

#pragma once

#include "tests/support/harness.hpp"

namespace lbrsim::test {

/// Runs bash in a scratch folder, with `lbrsim` and `ring_profiler` on PATH for every child.
struct GateFixture : Scratch {
  Outcome here(const std::string& lines, Words arguments = {}) const {
    arguments.insert(arguments.begin(), folder.path());
    return shell(R"(cd "$1" && shift && PATH=${LBRSIM%/*}:${LBRSIM%/*}/tests:$PATH; )" + lines,
                 arguments);
  }

  /// `lbrsim test` of the shell command `tool`; `rest` is shell text.
  Outcome test_of(const std::string& tool, const std::string& rest) const {
    return here(R"(lbrsim test --resolver "$1" )" + rest, {tool});
  }

  /// The command that a report gives after `label`.
  static std::string command_in(const std::string& report, const std::string& label) {
    const std::size_t start = report.find(label);
    BOOST_TEST_REQUIRE(start != std::string::npos, report);
    return lines_of(report.substr(start + label.size())).at(0);
  }
};

}  // namespace lbrsim::test

#pragma once

#include "tests/support/traced_source.hpp"

namespace lbrsim::test {

struct TracedProgram : TracedSource {
  /// With the advised recording.
  void trace(const std::string& source, int period = usual_period) const {
    compile(source);
    trace_with("--precise --user-regs sp", period);
  }

  Shares shares_of(const std::string& stitcher, bool has_stack_pointer = true) const {
    return shares_with({.stitcher = stitcher, .withholds_stack_pointer = !has_stack_pointer});
  }

  void require_safe_to_be_safe() const {
    BOOST_TEST(shares_of("safe").wrong <= 0.5);
    BOOST_TEST(shares_of("safe", false).wrong <= 1);
  }
};

}  // namespace lbrsim::test

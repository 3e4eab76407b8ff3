#pragma once

#include <set>

#include "tests/support/harness.hpp"

namespace lbrsim::test {

using Paths = std::set<std::string>;

/// A fixture that traces into the case `folder`/case.
struct TraceFixture : Scratch {
  Outcome trace(Words flags, const Words& command) const;
  /// The true stacks of the samples in `leaf`, by the names of the functions of our own programs;
  /// a run of one name is "NAME*COUNT", and a sample without a truth is "unscored".
  Paths paths_to(const std::string& leaf) const;
  /// Traces one trick of a program in tests/data/programs.
  Paths paths_in(const std::string& program, const std::string& trick,
                 const std::string& leaf = "rest") const;
};

}  // namespace lbrsim::test

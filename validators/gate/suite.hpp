#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace lbrsim::validators {

/// A scenario or a case folder to test on.
struct SuiteEntry {
  /// No other entry has it. A baseline knows the entry by it.
  std::string name;
  /// What names it on a command line.
  std::string word;
  /// Absent for a case, which is in the folder `word`.
  std::optional<sim::Scenario> scenario;
  std::vector<std::string> tags;
};

struct SuiteRequest {
  /// Scenarios, cases, and folders of either. None stands for the shipped scenarios.
  std::vector<std::string> words;
  bool adds_shipped = false;
  /// Tags, or the names of entries.
  std::vector<std::string> only;
  std::vector<std::string> without;
};

struct Suite {
  /// Throws an InputError if a word or a tag is unknown, or nothing is left.
  explicit Suite(const SuiteRequest& request);

  std::vector<SuiteEntry> entries;
  /// By a tag.
  std::uint64_t left_out = 0;
  /// About what was named, and has no LBR call stacks to test on.
  std::vector<std::string> warnings;
};

}  // namespace lbrsim::validators

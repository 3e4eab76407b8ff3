#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// The part of a Score that a sweep keeps. It has no times, so every machine finds the same.
struct RunScore {
  Tally tally;
  std::uint64_t wrong_in_lbr = 0;
  std::uint64_t false_complete = 0;
  double profile_error = 0;
  std::uint64_t wrong_leaf = 0;
  std::uint64_t missing = 0;
  std::uint64_t repeated = 0;
  std::optional<std::string> worst_function;
};

/// One seed at one point.
struct SweepRun {
  std::uint64_t number = 0;
  std::string cpu;
  std::uint64_t period = 0;
  std::uint64_t samples = 0;
  std::uint64_t unscored = 0;
  std::uint64_t register_reads = 0;
  /// In the order of the plan's stitchers.
  std::vector<RunScore> scores;
  std::vector<std::string> warnings;
};

/// By number.
using SweepRuns = std::map<std::uint64_t, SweepRun>;

}  // namespace lbrsim::validators

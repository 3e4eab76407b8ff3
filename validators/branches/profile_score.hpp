#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text/json_writer.hpp"
#include "base/text/table.hpp"
#include "sim/case/true_counts.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// How near the branches in a case's samples come to the exact counts. A branch is a source and a
/// target, and only those count that the capture's filter keeps.
struct BranchProfileScore {
  /// What a cheaper recording would have given: every `stride`th sample, and its newest entries.
  struct Thinned {
    std::uint64_t stride = 1;
    std::uint64_t samples = 0;
    unsigned depth = 0;
    double overlap = 0;
  };

  std::uint64_t taken = 0;
  std::uint64_t distinct = 0;
  std::uint64_t entries = 0;
  /// Entries of a branch that was never taken, such as those from before an exec.
  std::uint64_t false_entries = 0;
  /// The sum over all branches of the smaller of its two shares.
  double overlap = 0;
  /// The share of the taken branches that are in any sample.
  double coverage = 0;
  /// Of the functions that take at least 1% of the branches: the one whose share is furthest off,
  /// and by what part of its true share.
  std::optional<std::string> worst_function;
  double worst_error = 0;
  /// By stride, then by depth.
  std::vector<Thinned> thinned;
  std::vector<std::string> warnings;
};

/// Absent if the case has no true counts.
std::optional<BranchProfileScore> score_branch_profile(const Case& scored,
                                                       const Progress& progress = {});

/// Empty if every process handed in its counts.
std::vector<std::string> warnings_about(const sim::TrueCounts& counts);

/// The cells of the two tables, each with two rows of header. `period` is 0 if there is none.
Cells branch_profile_cells(const BranchProfileScore& score);
Cells thinned_profile_cells(const BranchProfileScore& score, std::uint64_t period);

/// Adds the key "branch_profile".
void add_branch_profile(const BranchProfileScore& score, JsonWriter& json);

}  // namespace lbrsim::validators

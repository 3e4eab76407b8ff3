#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// How one loop filter did on a plain-branch case, against its source's own account.
struct LoopScore {
  std::string filter;
  /// Stays in a loop that samples show at least twice over, along one path.
  std::uint64_t loops = 0;
  /// Of those: left untouched, shortened but still repeated, and reduced to one copy.
  std::uint64_t missed = 0;
  std::uint64_t partly_collapsed = 0;
  std::uint64_t collapsed = 0;
  /// Reported with the true number of iterations.
  std::uint64_t right_count = 0;
  /// The share of the true cycles and mispredictions that the filtered history accounts for. Absent
  /// if the CPU records none, or there were none.
  std::optional<double> cycles_kept;
  std::optional<double> mispredictions_kept;
};

/// Ours ("default"), then perf 6.1's ("perf"). Empty if the case has no true branch histories.
std::vector<LoopScore> score_loop_filters(const Case& scored);

}  // namespace lbrsim::validators

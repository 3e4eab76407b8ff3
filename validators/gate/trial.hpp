#pragma once

#include <optional>
#include <vector>

#include "validators/gate/fault.hpp"
#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// How a subject did on one case.
struct Trial {
  /// Absent if it gave nothing to score. `ring` is there whenever `score` is.
  std::optional<Score> score;
  Score ring;
  /// In the order of their faults. Empty if it is no worse than the ring alone.
  std::vector<Finding> findings;
  /// Of the samples and their rings; and of what is right in each answer.
  std::uint64_t case_digest = 0;
  std::uint64_t answers_digest = 0;
  /// The first samples that are wrong, and that are not exact; 0 if there is none.
  std::uint64_t first_wrong = 0;
  std::uint64_t first_inexact = 0;
  /// Some frame has a function's name.
  bool gives_names = false;
  /// It has "[unknown]" or the like in place of every name, which is let pass.
  bool gives_only_placeholders = false;
  /// An outside resolver's.
  int exit_code = 0;
};

}  // namespace lbrsim::validators

#pragma once

#include <cstdint>

#include "validators/score/grade.hpp"

namespace lbrsim::validators {

/// Every scored sample is in exactly one of the three classes.
template <typename Count>
struct BasicTally {
  /// Equal to the truth.
  Count exact = 0;
  /// Less than the truth, with nothing false.
  Count truncated = 0;
  Count wrong = 0;
  /// Call sites that are right from the leaf outwards.
  Count right_frames = 0;
  Count true_frames = 0;
  /// Samples with every function right and no gap. The exact ones are among them.
  Count whole = 0;
  /// Calls that are right by what they claim, on both sides of a gap.
  Count right_functions = 0;

  void add(const Grade& grade) {
    if (grade.is_wrong()) {
      ++wrong;
    } else {
      ++(grade.is_exact() ? exact : truncated);
    }
    if (grade.is_whole()) ++whole;
    right_frames += static_cast<Count>(grade.right_sites);
    right_functions += static_cast<Count>(grade.right_inner + grade.right_outer);
    true_frames += static_cast<Count>(grade.depth);
  }

  Count samples() const { return exact + truncated + wrong; }
  double frame_recall() const { return of_true_frames(right_frames); }
  double function_recall() const { return of_true_frames(right_functions); }

 private:
  double of_true_frames(Count frames) const {
    return true_frames == 0 ? 1 : static_cast<double>(frames) / static_cast<double>(true_frames);
  }
};

using Tally = BasicTally<std::uint64_t>;

}  // namespace lbrsim::validators

#pragma once

#include <span>

#include "replay/process/frame.hpp"

namespace lbrsim::validators {

/// The classes of a Tally, as counts that can fade.
struct FadingTally {
  double exact = 0;
  double truncated = 0;
  double wrong = 0;
  double right_frames = 0;
  double true_frames = 0;

  double samples() const { return exact + truncated + wrong; }
  double frame_recall() const { return true_frames == 0 ? 1 : right_frames / true_frames; }
};

/// Scores each answer as it is given.
struct LiveAccuracy {
  /// Fades as the profile does.
  FadingTally recent;
  FadingTally overall;

  /// `true_calls` is innermost first.
  void add(const replay::CallStack& answer, std::span<const Address> true_calls);
  void fade(double kept_share);
};

}  // namespace lbrsim::validators

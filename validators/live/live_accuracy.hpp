#pragma once

#include <span>

#include "replay/process/frame.hpp"
#include "validators/score/tally.hpp"

namespace lbrsim::validators {

using FadingTally = BasicTally<double>;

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

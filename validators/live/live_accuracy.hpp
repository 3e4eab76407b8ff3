#pragma once

#include "replay/live/session.hpp"
#include "validators/score/tally.hpp"

namespace lbrsim::validators {

using FadingTally = BasicTally<double>;

/// Scores each answer as it is given.
struct LiveAccuracy : replay::SampleWatcher {
  /// Fades as the profile does.
  FadingTally recent;
  FadingTally overall;
  /// Some answer has come from a frame-pointer chain.
  bool has_frame_chains = false;

  /// `attachment` holds the true call sites, innermost first.
  void add(const replay::ResolvedSample& sample, Bytes attachment) override;
  void fade(double kept_share) override;
};

}  // namespace lbrsim::validators

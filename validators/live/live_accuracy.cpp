#include "validators/live/live_accuracy.hpp"

#include <algorithm>

namespace lbrsim::validators {

void LiveAccuracy::add(const replay::CallStack& answer, std::span<const Address> true_calls) {
  const auto calls = answer.calls();
  const auto [in_answer, in_truth] =
      std::ranges::mismatch(calls, true_calls, {}, &replay::Frame::address);
  for (FadingTally* tally : {&recent, &overall}) {
    if (in_answer != calls.end()) {
      ++tally->wrong;
    } else if (in_truth != true_calls.end()) {
      ++tally->truncated;
    } else {
      ++tally->exact;
    }
    tally->right_frames += static_cast<double>(in_truth - true_calls.begin());
    tally->true_frames += static_cast<double>(true_calls.size());
  }
}

void LiveAccuracy::fade(double kept_share) {
  for (double* count : {&recent.exact, &recent.truncated, &recent.wrong, &recent.right_frames,
                        &recent.true_frames}) {
    // Otherwise one early mistake would show as "under 0.1%" for hours.
    *count = *count < 0.01 ? 0 : *count * kept_share;
  }
}

}  // namespace lbrsim::validators

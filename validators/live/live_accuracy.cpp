#include "validators/live/live_accuracy.hpp"

#include <algorithm>

namespace lbrsim::validators {

void LiveAccuracy::add(const replay::ResolvedSample& sample, Bytes attachment) {
  const auto true_calls = ByteReader(attachment, "the model", 0, "true stack")
                              .array<Address>(attachment.size() / sizeof(Address));
  const auto calls = sample.stack.calls();
  const auto right = static_cast<std::size_t>(
      std::ranges::mismatch(calls, true_calls, {}, &replay::Frame::address).in1 - calls.begin());
  for (FadingTally* tally : {&recent, &overall}) tally->add(right, calls.size(), true_calls.size());
}

void LiveAccuracy::fade(double kept_share) {
  for (double* count : {&recent.exact, &recent.truncated, &recent.wrong, &recent.right_frames,
                        &recent.true_frames}) {
    // Otherwise one early mistake would show as "under 0.1%" for hours.
    *count = *count < 0.01 ? 0 : *count * kept_share;
  }
}

}  // namespace lbrsim::validators

#include "validators/live/live_accuracy.hpp"

#include <algorithm>

#include "binary/code/return_address.hpp"

namespace lbrsim::validators {

void LiveAccuracy::add(const replay::ResolvedSample& sample, Bytes attachment) {
  const auto true_calls = ByteReader(attachment, "the model", 0, "true stack")
                              .array<Address>(attachment.size() / sizeof(Address));
  const auto calls = sample.stack.calls();
  if (!calls.empty() && calls.front().origin == replay::Origin::callchain) has_frame_chains = true;
  const auto is_right = [](const replay::Frame& frame, Address site) {
    // A frame-pointer chain has the address after the call.
    return frame.origin == replay::Origin::callchain
               ? binary::is_return_address(frame.address, site, binary::usual_call_length)
               : frame.address == site;
  };
  const auto right = static_cast<std::size_t>(
      std::ranges::mismatch(calls, true_calls, is_right).in1 - calls.begin());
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

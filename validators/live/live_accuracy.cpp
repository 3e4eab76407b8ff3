#include "validators/live/live_accuracy.hpp"

namespace lbrsim::validators {

void LiveAccuracy::add(const replay::ResolvedSample& sample, Bytes attachment) {
  const auto true_calls = ByteReader(attachment, "the model", 0, "true stack")
                              .array<Address>(attachment.size() / sizeof(Address));
  replay::MemoryMap& memory = sample.thread->memory();
  // The model's leaf is the sample's own.
  const auto user_frames = sample.stack.user_frames();
  replay::CallStack truth{.frames = {user_frames.empty() ? sample.leaf : user_frames.front()}};
  const auto calls = sample.stack.calls();
  const bool is_chain = !calls.empty() && calls.front().origin == replay::Origin::callchain;
  has_frame_chains = has_frame_chains || is_chain;
  truth.frames.reserve(true_calls.size() + 1);
  for (const Address site : true_calls) truth.frames.push_back({site, memory.locate(site)});
  const Grade grade = judge(sample.stack, claims_whole_stack(sample.stack, memory.locations()),
                            truth, memory.locations());
  for (FadingTally* tally : {&recent, &overall}) tally->add(grade);
}

void LiveAccuracy::fade(double kept_share) {
  for (double* count : {&recent.exact, &recent.truncated, &recent.wrong, &recent.right_frames,
                        &recent.true_frames, &recent.whole, &recent.right_functions}) {
    // Otherwise one early mistake would show as "under 0.1%" for hours.
    *count = *count < 0.01 ? 0 : *count * kept_share;
  }
}

}  // namespace lbrsim::validators

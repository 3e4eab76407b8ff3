#include "replay/live/live_resolver.hpp"

#include <algorithm>

namespace lbrsim::replay {
namespace {

constexpr std::size_t most_first_rings = 4000;
constexpr std::size_t most_kept_copy_bytes = 2048;
/// This share of a resolver's samples is shown to the next.
constexpr std::uint64_t newest_rings_divisor = 10;

}  // namespace

LiveResolver::LiveResolver(const perfdata::Metadata& metadata, ResolverOptions options,
                           RenewalLimits limits)
    : metadata_(&metadata),
      options_(std::move(options)),
      stitcher_(&options_.stitcher_traits()),
      limits_(limits) {
  options_.past_only = true;
  resolver_ = std::make_unique<Resolver>(metadata, options_);
}

const ResolvedSample* LiveResolver::consume(const perfdata::Record& record) {
  if (is_overgrown()) renew();
  census_.note(record);
  const ResolvedSample* resolved = resolver_->consume(record);
  if (resolved == nullptr) {
    if (!std::holds_alternative<perfdata::OtherRecord>(record)) ++change_count_;
    return nullptr;
  }
  ++sample_count_;
  // A thread whose start was lost is first heard of in a sample.
  if (resolved->thread->serial > newest_thread_) {
    newest_thread_ = resolved->thread->serial;
    ++change_count_;
  }
  deepest_stack_ = std::max(deepest_stack_, resolved->stack.frames.size());
  if (stitcher_->gathers_evidence && resolved->has_stack() &&
      resolved->sample->stack.size() <= most_kept_copy_bytes)
    keep_if_useful(*resolved->sample);
  return resolved;
}

bool LiveResolver::is_overgrown() const {
  if (change_count_ >= limits_.changes) return true;
  if (resolver_->locations().size() - first_location_count_ >= limits_.locations) return true;
  if (stitcher_->gathers_evidence) return sample_count_ >= limits_.samples;
  return stitcher_->piles_up_frames && deepest_stack_ >= limits_.stack_frames;
}

void LiveResolver::keep_if_useful(const perfdata::Sample& sample) {
  const std::uint64_t newest_count = limits_.samples / newest_rings_divisor;
  const auto kept = [&] {
    return KeptRing{perfdata::OwnedRecord(sample), census_.program_of(sample)};
  };
  if (first_rings_.size() < most_first_rings && note_calls(sample)) first_rings_.push_back(kept());
  newest_rings_.push_back(kept());
  if (newest_rings_.size() > newest_count) newest_rings_.pop_front();
}

bool LiveResolver::note_calls(const perfdata::Sample& sample) {
  const std::size_t before = kept_calls_.size();
  for (const perfdata::Branch& call : sample.branches) kept_calls_.emplace(sample.pid, call.from);
  return kept_calls_.size() > before;
}

void LiveResolver::renew() {
  resolver_.reset();  // first, so that the two never add up
  resolver_ = std::make_unique<Resolver>(*metadata_, options_);
  census_.tidy();
  census_.describe([&](const perfdata::Record& record) { resolver_->consume(record); });

  const auto is_outdated = [&](const KeptRing& ring) {
    return ring.program == 0 || ring.program != census_.program_of(ring.sample.stamp());
  };
  std::erase_if(first_rings_, is_outdated);
  std::erase_if(newest_rings_, is_outdated);
  for (const KeptRing& ring : first_rings_) resolver_->consume(*ring.sample);
  for (const KeptRing& ring : newest_rings_) resolver_->consume(*ring.sample);

  // The oldest are the ones to keep: they saw the way down from main, which may never be seen
  // again.
  while (first_rings_.size() > most_first_rings / 2) first_rings_.pop_back();
  kept_calls_.clear();
  for (const KeptRing& ring : first_rings_) note_calls(*ring.sample.as<perfdata::Sample>());

  ++renewals_;
  sample_count_ = change_count_ = deepest_stack_ = 0;
  newest_thread_ = {};
  first_location_count_ = resolver_->locations().size();
}

}  // namespace lbrsim::replay

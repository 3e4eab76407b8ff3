#include "replay/report/background_profiler.hpp"

namespace lbrsim::replay {
namespace {

/// Worth a hand-over, and small enough to stay in the cache.
constexpr std::size_t nodes_per_batch = 1U << 15U;

}  // namespace

BackgroundProfiler::BackgroundProfiler(Profiles& profiles)
    : profiles_(&profiles), worker_([](Batch& batch) {
        std::size_t start = 0;
        for (const auto& [profile, end, period] : batch.entries) {
          profile->add(std::span(batch.paths).subspan(start, end - start), period);
          start = end;
        }
        batch.entries.clear();
      }) {}

Profile& BackgroundProfiler::profile_of(const ResolvedSample& sample) {
  // A new event moves the profiles of the others.
  if (sample.sample->event >= profiles_->events.size()) worker_.finish();
  return profiles_->profile_of(sample);
}

void BackgroundProfiler::add_to_total(const ResolvedSample& sample) {
  profile_of(sample);
  stackless_.resize(profiles_->events.size());
  stackless_[sample.sample->event] += {1, sample.sample->period};
}

void BackgroundProfiler::finish() {
  worker_.finish();
  for (std::size_t event = 0; event < stackless_.size(); ++event)
    profiles_->events[event].total += std::exchange(stackless_[event], {});
}

void BackgroundProfiler::add(const ResolvedSample& sample) {
  Profile& profile = profile_of(sample);
  Batch& batch = worker_.batch();
  const std::size_t start = batch.entries.empty() ? 0 : batch.entries.back().path_end;
  const std::size_t end =
      Profile::write_path(profiles_->tasks.of(sample), sample, batch.paths, start);
  batch.entries.push_back({&profile, end, sample.sample->period});
  if (end >= nodes_per_batch) worker_.submit();
}

}  // namespace lbrsim::replay

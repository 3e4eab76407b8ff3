#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <memory>

#include "perfdata/live/owned_record.hpp"
#include "replay/live/census.hpp"
#include "replay/resolver.hpp"

namespace lbrsim::replay {

/// How far a resolver may grow before it is replaced.
struct RenewalLimits {
  /// Only for the stitchers that gather evidence.
  std::uint64_t samples = 50'000;
  std::size_t locations = 200'000;
  /// Mappings, names and threads.
  std::uint64_t changes = 50'000;
  /// Only for perf's rule, which can pile up stale frames without end.
  std::size_t stack_frames = 10'000;
};

/// A resolver for a run without end. A plain one never forgets a place, a binary or a piece of
/// evidence, so this replaces it from time to time. The new one is told of the living processes,
/// and is shown the newest rings and the first ring that held each call.
class LiveResolver {
 public:
  /// `metadata` must outlive it.
  LiveResolver(const perfdata::Metadata& metadata, ResolverOptions options,
               RenewalLimits limits = {});

  /// As for a Resolver.
  const ResolvedSample* consume(const perfdata::Record& record);
  /// The resolver of the last record. Its location ids hold for as long as `renewals` is the same.
  Resolver& current() { return *resolver_; }
  std::uint64_t renewals() const { return renewals_; }

 private:
  struct KeptRing {
    perfdata::OwnedRecord sample;
    std::uint64_t program = 0;
  };

  bool is_overgrown() const;
  void renew();
  void keep_if_useful(const perfdata::Sample& sample);
  /// Returns whether any of the sample's calls is in no first ring yet.
  bool note_calls(const perfdata::Sample& sample);

  const perfdata::Metadata* metadata_;
  ResolverOptions options_;
  const StitcherDescriptor* stitcher_;
  RenewalLimits limits_;
  std::unique_ptr<Resolver> resolver_;
  Census census_;
  std::vector<KeptRing> first_rings_;
  std::deque<KeptRing> newest_rings_;
  absl::flat_hash_set<std::pair<std::uint32_t, std::uint64_t>> kept_calls_;  // pid and address
  std::uint64_t renewals_ = 0;

  // Since the last renewal.
  std::uint64_t sample_count_ = 0;
  std::uint64_t change_count_ = 0;
  std::size_t first_location_count_ = 0;
  std::size_t deepest_stack_ = 0;
  ThreadSerial newest_thread_{};
};

}  // namespace lbrsim::replay

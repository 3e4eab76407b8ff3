#pragma once

#include "base/process/background_worker.hpp"
#include "replay/report/profile.hpp"

namespace lbrsim::replay {

/// Does the job of `Profiles::add`, but grows the trees on a second core.
class BackgroundProfiler {
 public:
  /// The trees of `profiles` must be left alone until `finish`.
  explicit BackgroundProfiler(Profiles& profiles);

  void add(const ResolvedSample& sample);
  /// For a sample that is in no stack, but in what percentages are of.
  void add_to_total(const ResolvedSample& sample);
  void finish();

 private:
  struct Batch {
    struct Entry {
      Profile* profile;
      std::size_t path_end;
      std::uint64_t period;
    };

    std::vector<Entry> entries;
    std::vector<Profile::Node> paths;
  };

  Profile& profile_of(const ResolvedSample& sample);

  Profiles* profiles_;
  /// By event. They wait here, since the other core writes to the totals.
  std::vector<Weight> stackless_;
  BackgroundWorker<Batch> worker_;
};

}  // namespace lbrsim::replay

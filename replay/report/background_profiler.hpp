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
  void finish() { worker_.finish(); }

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

  Profiles* profiles_;
  BackgroundWorker<Batch> worker_;
};

}  // namespace lbrsim::replay

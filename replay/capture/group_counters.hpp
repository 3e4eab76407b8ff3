#pragma once

#include <map>
#include <vector>

#include "replay/resolver.hpp"

namespace lbrsim::replay {

/// With `perf record -e '{a,b}:S'` only the leader samples, and each sample carries every member's
/// running count. As in perf, that is one sample for each member, weighted by how far it advanced.
class GroupCounters {
 public:
  explicit GroupCounters(const perfdata::Metadata& metadata) : metadata_(&metadata) {}

  /// Returns false if `leader` carries no counts, and so stands for itself.
  bool split(const ResolvedSample& leader);
  /// Null once the last split sample's members are used up.
  const ResolvedSample* next();

 private:
  struct Counter {
    std::uint32_t event = 0;
    std::uint64_t value = 0;
  };

  const perfdata::Metadata* metadata_;
  std::map<std::uint64_t, Counter> counters_;  // by id
  std::vector<Counter> advances_;              // last first
  perfdata::Sample sample_;
  ResolvedSample member_;
};

}  // namespace lbrsim::replay

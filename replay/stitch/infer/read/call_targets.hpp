#pragma once

#include <set>

#include "replay/process/locations.hpp"
#include "replay/stitch/infer/read/observation.hpp"

namespace lbrsim::replay::infer {

/// The only check on an entry where there is no code to look at: a function is taken to run from
/// one call's target up to the next.
class CallTargets {
 public:
  CallTargets(const Locations& locations, const Entries& entries)
      : locations_(&locations), entries_(&entries) {}

  /// If not, a jump lies between the two, or the entry is stale.
  bool leads_straight_to(EntryId entry, LocationId place);

 private:
  const Locations* locations_;
  const Entries* entries_;
  /// Of the first `listed_` entries.
  absl::flat_hash_map<const binary::Module*, std::set<std::uint64_t>> targets_;
  std::uint32_t listed_ = 0;
};

}  // namespace lbrsim::replay::infer

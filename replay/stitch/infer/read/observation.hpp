#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "binary/address.hpp"
#include "replay/process/frame.hpp"

namespace lbrsim::replay::infer {

enum class EntryId : std::uint32_t {};

/// Numbers the distinct entries of all rings.
class Entries {
 public:
  struct Entry {
    LocationId site{};
    LocationId target{};
  };

  EntryId intern(LocationId site, LocationId target) {
    if (index(site) >= latest_.size()) latest_.resize(2 * index(site) + 1);
    EntryId& latest = latest_[index(site)];
    if (index(latest) < entries_.size() && (*this)[latest].site == site &&
        (*this)[latest].target == target)
      return latest;
    const auto [entry, is_new] =
        ids_.try_emplace({site, target}, EntryId{static_cast<std::uint32_t>(entries_.size())});
    if (is_new) entries_.push_back({site, target});
    return latest = entry->second;
  }

  Entry operator[](EntryId id) const { return entries_[index(id)]; }
  std::size_t size() const { return entries_.size(); }

 private:
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::pair<LocationId, LocationId>, EntryId> ids_;
  /// By site. Most have only one target, and need no hashing.
  std::vector<EntryId> latest_;
};

/// What one sample shows, apart from its ring.
struct Observation {
  /// Zero if it was not recorded.
  Address stack_pointer{};
  LocationId leaf{};
  /// Where the interrupt found the thread: the leaf, unless it had moved on.
  LocationId interrupted{};
  /// One thread, for as long as it runs one program.
  std::uint32_t track = 0;
  std::uint16_t slot = 0;
  /// 0 if the slot is unknown.
  std::uint16_t ring_depth = 0;
};

/// Newest first.
using Ring = std::span<const EntryId>;

}  // namespace lbrsim::replay::infer

#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "binary/address.hpp"
#include "replay/stitch/stitcher.hpp"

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

/// What one sample shows, apart from its ring and its walk.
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
  std::uint16_t walk_size = 0;
  /// In a copy: the step that the outermost signal has interrupted, or 0.
  std::uint16_t resumed_step = 0;
  /// In a copy: the most that it could have held, or 0.
  std::uint16_t copy_bytes = 0;
  StackSource source = StackSource::ring;
  bool is_anchor = false;
  bool is_precise = false;
  /// In a copy: the first step was a guess, and may have passed over a frame.
  bool doubts_first_step = false;
  std::uint8_t reference_count = 0;
};

/// Newest first.
using Ring = std::span<const EntryId>;

struct Step {
  /// It may be a return address, in place of its call.
  LocationId place{};
  /// The size that a copy shows this frame to have, or 0.
  std::uint32_t frame_bytes = 0;
};

/// The stack at the interrupt by its frame pointers or its copy: the ip, and then outwards.
using Walk = std::span<const Step>;

/// The calls of one sample. Either may be empty.
struct Sight {
  Ring ring;
  Walk walk;
  /// Where a copy's words point into the lost frames, in bytes from the stack pointer.
  std::span<const std::uint32_t> references;
};

/// The calls of many, one after another.
struct Sights {
  std::vector<EntryId> entries;
  std::vector<Step> steps;
  std::vector<std::uint32_t> references;
};

}  // namespace lbrsim::replay::infer

#include "replay/process/memory_map.hpp"

namespace lbrsim::replay {

void MemoryMap::map(const binary::Mapping& mapping) {
  if (space_.map(mapping)) known_ = {};
}

MemoryMap MemoryMap::copy() const {
  MemoryMap other(*locations_);
  other.space_ = space_;
  return other;
}

LocationId MemoryMap::locate_anew(Address address, bool is_return_address) {
  const binary::Mapping* mapping = space_.find(address);
  // An unmapped address is not remembered, since something may be mapped there later.
  if (mapping == nullptr) return locations_->intern({.offset = FileOffset{raw(address)}});
  const LocationId id =
      locations_->intern({mapping->module, mapping->offset_of(address), is_return_address});
  known_[is_return_address ? 1 : 0].emplace(address, id);
  return id;
}

}  // namespace lbrsim::replay

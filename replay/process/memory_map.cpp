#include "replay/process/memory_map.hpp"

#include <bit>
#include <ranges>

namespace lbrsim::replay {

void MemoryMap::map(const binary::Mapping& mapping) {
  if (space_.map(mapping)) forget_locations();
  by_module_[mapping.module].push_back(mapping);
}

void MemoryMap::unmap(Address start, Address end) {
  if (space_.unmap(start, end)) forget_locations();
}

void MemoryMap::forget_locations() {
  known_ = {};
  recent_.clear();
}

MemoryMap MemoryMap::copy() const {
  MemoryMap other(*locations_);
  other.space_ = space_;
  other.by_module_ = by_module_;
  return other;
}

std::optional<Address> MemoryMap::address_of(LocationId location) const {
  const Location& place = (*locations_)[location];
  // Such places go by their addresses already.
  if (place.module == nullptr ||
      place.module->identity().kind != binary::ModuleIdentity::Kind::file)
    return Address{raw(place.offset)};
  const auto found = by_module_.find(place.module);
  if (found == by_module_.end()) return std::nullopt;
  // A program may also map its own file to read it.
  std::optional<Address> address;
  for (const binary::Mapping& mapping : std::views::reverse(found->second)) {
    if (place.offset - mapping.offset >= mapping.end - mapping.start) continue;
    if (mapping.is_executable) return mapping.start + (place.offset - mapping.offset);
    if (!address) address = mapping.start + (place.offset - mapping.offset);
  }
  return address;
}

LocationId MemoryMap::locate_slowly(Address address, bool is_return_address) {
  auto& known = known_[is_return_address ? 1 : 0];
  auto found = known.find(address);
  if (found == known.end()) {
    const binary::Mapping* mapping = space_.find(address);
    // An unmapped address is not remembered, since something may be mapped there later.
    if (mapping == nullptr) return locations_->intern({.offset = FileOffset{raw(address)}});
    found = known
                .emplace(address, locations_->intern({mapping->module, mapping->offset_of(address),
                                                      is_return_address}))
                .first;
  }
  if (is_return_address) return found->second;
  constexpr std::size_t max_recent = 1U << 15U;
  const std::size_t wanted = std::min(max_recent, std::bit_ceil(8 * known.size()));
  if (recent_.size() < wanted) recent_.assign(wanted, {});
  recent_[slot_of(address)] = {address, found->second, true};
  return found->second;
}

}  // namespace lbrsim::replay

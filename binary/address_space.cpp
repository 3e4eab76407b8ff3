#include "binary/address_space.hpp"

#include <algorithm>

namespace lbrsim::binary {

std::map<Address, Mapping>::const_iterator AddressSpace::first_ending_after(Address address) const {
  const auto next = mappings_.lower_bound(address);
  return next != mappings_.begin() && std::prev(next)->second.end > address ? std::prev(next)
                                                                            : next;
}

bool AddressSpace::map(const Mapping& mapping) {
  if (mapping.end <= mapping.start) return false;
  const bool covered = unmap(mapping.start, mapping.end);
  mappings_[mapping.start] = mapping;
  return covered;
}

bool AddressSpace::unmap(Address start, Address end) {
  if (end <= start) return false;
  bool covered = false;
  for (auto next = first_ending_after(start); next != mappings_.end() && next->first < end;) {
    const Mapping old = next->second;
    next = mappings_.erase(next);
    covered = true;
    if (old.start < start)
      mappings_[old.start] = {old.start, start, old.offset, old.module, old.is_executable};
    if (old.end > end) {
      mappings_[end] = {end, old.end, old.offset_of(end), old.module, old.is_executable};
      break;
    }
  }
  return covered;
}

std::vector<Mapping> AddressSpace::within(Address start, Address end) const {
  std::vector<Mapping> parts;
  if (end <= start) return parts;
  for (auto next = first_ending_after(start); next != mappings_.end() && next->first < end;
       ++next) {
    const Mapping& whole = next->second;
    const Address first = std::max(start, whole.start);
    parts.push_back({first, std::min(end, whole.end), whole.offset_of(first), whole.module});
  }
  return parts;
}

const Mapping* AddressSpace::find(Address address) const {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return nullptr;
  const Mapping& mapping = std::prev(after)->second;
  return address < mapping.end ? &mapping : nullptr;
}

}  // namespace lbrsim::binary

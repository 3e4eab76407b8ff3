#include "binary/address_space.hpp"

namespace lbrsim::binary {

bool AddressSpace::map(const Mapping& mapping) {
  if (mapping.end <= mapping.start) return false;
  bool covered = false;
  auto next = mappings_.lower_bound(mapping.start);
  if (next != mappings_.begin() && std::prev(next)->second.end > mapping.start) --next;
  while (next != mappings_.end() && next->first < mapping.end) {
    const Mapping old = next->second;
    next = mappings_.erase(next);
    covered = true;
    if (old.start < mapping.start) {
      mappings_[old.start] = {old.start, mapping.start, old.offset, old.module};
    }
    if (old.end > mapping.end) {
      mappings_[mapping.end] = {mapping.end, old.end, old.offset_of(mapping.end), old.module};
      break;
    }
  }
  mappings_[mapping.start] = mapping;
  return covered;
}

const Mapping* AddressSpace::find(Address address) const {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return nullptr;
  const Mapping& mapping = std::prev(after)->second;
  return address < mapping.end ? &mapping : nullptr;
}

}  // namespace lbrsim::binary

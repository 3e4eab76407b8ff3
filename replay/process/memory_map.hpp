#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "binary/memory/address_space.hpp"
#include "replay/process/locations.hpp"

namespace lbrsim::replay {

/// An address space that remembers the addresses it has located.
class MemoryMap {
 public:
  explicit MemoryMap(Locations& locations) : locations_(&locations) {}

  void map(const binary::Mapping& mapping);
  const binary::AddressSpace& space() const { return space_; }
  /// The same mappings, with nothing remembered.
  MemoryMap copy() const;

  LocationId locate(Address address, bool is_return_address = false) {
    const auto& known = known_[is_return_address ? 1 : 0];
    const auto found = known.find(address);
    return found != known.end() ? found->second : locate_anew(address, is_return_address);
  }

  /// Where this process has a place mapped, if it has.
  std::optional<Address> address_of(LocationId location) const;

 private:
  LocationId locate_anew(Address address, bool is_return_address);

  Locations* locations_;
  binary::AddressSpace space_;
  /// Where each module was mapped. The newest come last.
  absl::flat_hash_map<const binary::Module*, std::vector<binary::Mapping>> by_module_;
  std::array<absl::flat_hash_map<Address, LocationId>, 2> known_;
};

}  // namespace lbrsim::replay

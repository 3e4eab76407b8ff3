#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <vector>

#include "binary/address_space.hpp"
#include "replay/process/locations.hpp"

namespace lbrsim::replay {

/// An address space that remembers the addresses it has located.
class MemoryMap {
 public:
  explicit MemoryMap(Locations& locations) : locations_(&locations) {}

  void map(const binary::Mapping& mapping);
  void unmap(Address start, Address end);
  const binary::AddressSpace& space() const { return space_; }
  Locations& locations() const { return *locations_; }
  /// The same mappings, with nothing remembered.
  MemoryMap copy() const;

  LocationId locate(Address address, bool is_return_address = false) {
    if (!is_return_address && !recent_.empty()) {
      const Recent& recent = recent_[slot_of(address)];
      if (recent.address == address && recent.is_set) return recent.location;
    }
    return locate_slowly(address, is_return_address);
  }

  /// Where this process has a place mapped, if it has.
  std::optional<Address> address_of(LocationId location) const;

 private:
  struct Recent {
    Address address{};
    LocationId location{};
    bool is_set = false;
  };

  std::size_t slot_of(Address address) const {
    return ((raw(address) * 0x9e37'79b9'7f4a'7c15) >> 40U) & (recent_.size() - 1);
  }
  LocationId locate_slowly(Address address, bool is_return_address);
  void forget_locations();

  Locations* locations_;
  binary::AddressSpace space_;
  /// Where each module was mapped. The newest come last.
  absl::flat_hash_map<const binary::Module*, std::vector<binary::Mapping>> by_module_;
  std::array<absl::flat_hash_map<Address, LocationId>, 2> known_;
  /// A direct-mapped cache of `known_[0]`, a power of two long. Every frame is looked up here.
  std::vector<Recent> recent_;
};

}  // namespace lbrsim::replay

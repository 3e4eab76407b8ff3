#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "binary/address.hpp"

namespace lbrsim::sim::tool {

/// A call instruction, and how far above its return address the next one has lain. Every call is
/// seen, so a distance that has never varied holds for each frame of this site, wherever the
/// program has moved it.
struct CallSite {
  Address address{};
  Address return_address{};
  std::uint64_t least_distance = ~std::uint64_t{0};
  std::uint64_t most_distance = 0;
  /// To the stack's base, when this was a stack's outermost call; 0 if it never was.
  std::uint64_t root_distance = 0;

  bool has_had_callers() const { return least_distance <= most_distance; }
  bool has_fixed_distance() const { return least_distance == most_distance; }
  bool has_seen(std::uint64_t distance) const {
    return least_distance <= distance && distance <= most_distance;
  }
  void note_distance(std::uint64_t distance) {
    least_distance = std::min(least_distance, distance);
    most_distance = std::max(most_distance, distance);
  }
};

/// The call instructions that a process has reached.
class CallSites {
 public:
  /// The site stays where it is for the life of the process.
  CallSite& add(Address address, Address return_address) {
    CallSite& site = by_return_address_[return_address];
    if (site.address != address) site = {address, return_address};
    return site;
  }

  const CallSite* returning_to(Address address) const {
    const auto found = by_return_address_.find(address);
    return found == by_return_address_.end() ? nullptr : &found->second;
  }

  /// Absent if other code has taken the call's place since.
  std::optional<Address> return_address_of(Address call) const {
    constexpr std::uint64_t longest_call_bytes = 15;
    for (auto site = by_return_address_.upper_bound(call);
         site != by_return_address_.end() && site->first - call <= longest_call_bytes; ++site) {
      if (site->second.address == call) return site->first;
    }
    return std::nullopt;
  }

 private:
  std::map<Address, CallSite> by_return_address_;
};

}  // namespace lbrsim::sim::tool

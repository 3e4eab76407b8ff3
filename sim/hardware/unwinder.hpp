#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <vector>

#include "binary/address_space.hpp"
#include "perfdata/format/records.hpp"
#include "sim/hardware/frame_rules.hpp"

namespace lbrsim::sim {

/// Finds a sample's true stack from its registers and its stack copy. It never looks at the ring or
/// the callchain.
class Unwinder {
 public:
  enum class Outcome : std::uint8_t {
    reached_root,
    no_registers,
    /// Generated code, a missing binary, or one without call frame information.
    unknown_code,
    /// The stack is longer than the copy, or goes on elsewhere, as under sigaltstack.
    copy_ended,
  };

  /// Replaces `sites` with the call sites, innermost first. The modules must outlive the unwinder.
  Outcome unwind(const perfdata::Sample& sample, const binary::AddressSpace& space,
                 std::vector<Address>& sites);

 private:
  /// What is known about one value of the program counter.
  struct Place {
    const FrameRules* rules = nullptr;
    LinkAddress code{};
    /// Of the call that ends here; 0 if this is not a return address, or no call does.
    unsigned call_bytes = 0;
    bool is_root = false;
    bool is_signal_return = false;
  };

  Place place_at(const binary::AddressSpace& space, Address address, bool is_return_address);
  Place examine(binary::Module& module, FileOffset offset, bool is_return_address);

  std::map<binary::Module*, FrameRules> rules_;
  absl::flat_hash_map<std::tuple<binary::Module*, FileOffset, bool>, Place> places_;
};

}  // namespace lbrsim::sim

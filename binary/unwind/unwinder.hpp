#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <vector>

#include "binary/address_space.hpp"
#include "binary/unwind/frame_rules.hpp"

namespace lbrsim::binary {

/// Finds a thread's calls from its registers and a copy of its stack. It stops rather than guess.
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

  /// Replaces `sites` with the call sites, innermost first; those that it finds are right whatever
  /// the outcome. The modules must outlive the unwinder.
  Outcome unwind(FrameRegisters registers, const StackCopy& stack, const AddressSpace& space,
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

  Place place_at(const AddressSpace& space, Address address, bool follows_call);
  Place examine(Module& module, FileOffset offset, bool follows_call);

  std::map<Module*, FrameRules> rules_;
  absl::flat_hash_map<std::tuple<Module*, FileOffset, bool>, Place> places_;
};

}  // namespace lbrsim::binary

#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <vector>

#include "binary/address_space.hpp"
#include "binary/unwind/frame_rules.hpp"

namespace lbrsim::binary {

struct UnwoundFrame {
  enum class Kind : std::uint8_t {
    /// The thread was stopped at `address`, by the sample or by a signal.
    interrupted,
    /// `address` is that of a call.
    call,
    /// It follows a call in code without rules, whose start cannot be found.
    return_address,
    /// It is returned to, and no call has pushed it: a signal's trampoline, or a coroutine's end.
    planted,
  };

  Address address{};
  /// The stack pointer of its caller. Zero if it is unknown.
  Address top{};
  Kind kind = Kind::interrupted;
  /// Its code has no rules, and the frame pointer led on from it.
  bool is_left_by_guess = false;
};

/// Finds a thread's calls from its registers and a copy of its stack.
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

  /// What to do in code that has no rules, as Go's and a JIT compiler's has none.
  enum class WithoutRules : std::uint8_t { stop, follow_frame_pointer };

  explicit Unwinder(WithoutRules without_rules = WithoutRules::stop)
      : without_rules_(without_rules) {}

  /// Replaces `frames`, innermost first. Up to a guess they are right, whatever the outcome. The
  /// modules must outlive the unwinder.
  Outcome unwind(FrameRegisters registers, const StackCopy& stack, const AddressSpace& space,
                 std::vector<UnwoundFrame>& frames);
  /// The same for the calls alone.
  Outcome unwind(const FrameRegisters& registers, const StackCopy& stack, const AddressSpace& space,
                 std::vector<Address>& sites);

 private:
  /// What is known about one value of the program counter.
  struct Place {
    const FrameRules* rules = nullptr;
    LinkAddress code{};
    std::optional<PlainRule> plain_rule;
    UnwoundFrame::Kind kind = UnwoundFrame::Kind::interrupted;
    /// Of the call that ends here.
    std::uint8_t call_bytes = 0;
    bool is_root = false;
    bool is_signal_return = false;
    /// It is generated, or its file has no rule for it.
    bool lacks_rules = false;
  };

  const Place& place_at(const Mapping& mapping, Address address, bool follows_call);
  Place examine(Module& module, FileOffset offset, bool follows_call);
  /// Returns whether `registers` are then those of the frame outside.
  bool step(const Place& place, const StackCopy& stack, FrameRegisters& registers) const;

  WithoutRules without_rules_;
  std::map<Module*, FrameRules> rules_;
  absl::flat_hash_map<std::tuple<Module*, FileOffset, bool>, Place> places_;
  std::vector<UnwoundFrame> frames_;
};

}  // namespace lbrsim::binary

#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/emulator/tool/truth/suspended_stacks.hpp"

namespace lbrsim::sim::tool {

/// In the order of their encodings.
enum class Register : std::uint8_t { ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12 };

struct Registers {
  std::array<Address, 16> values{};

  Address& operator[](Register name) { return values[static_cast<std::size_t>(name)]; }
  Address operator[](Register name) const { return values[static_cast<std::size_t>(name)]; }
};

/// How an instruction other than a call or a return changes the stack pointer.
enum class StackMove : std::uint8_t {
  step,  // by arithmetic on itself
  push,
  pop,
  load,  // to a value from elsewhere
};

/// The last instruction of a block of straight code.
struct BlockEnd {
  enum class Kind : std::uint8_t { plain, call, ret, indirect_jump };

  Kind kind = Kind::plain;
  /// Before a call's push, or a return's pop.
  Address stack_pointer{};
  Address target{};
  CallSite* site = nullptr;
  const Registers* registers = nullptr;
};

/// The true call stack of one thread of a real program. docs/emulator.md states the rules.
///
/// Ordinary calls and returns go through `try_call` and `try_return`. A block for which those
/// fail, one that loads the stack pointer or raises it past `top_slot`, and every block while the
/// stack is not settled, go through `move` and `end_block`.
class ShadowStack {
 public:
  ShadowStack(StackEvidence& evidence, SuspendedStacks& suspended, Address base)
      : evidence_(&evidence), suspended_(&suspended), running_{.base = base} {}

  /// Where the innermost return address lies, if it is on the stack.
  std::optional<Address> top_slot() const {
    const std::vector<ShadowFrame>& frames = running_.frames;
    if (frames.empty() || !frames.back().is_placed()) return std::nullopt;
    return frames.back().slot;
  }

  /// `has_seen` tells whether the site has been at a distance from the next return address before.
  template <typename HasSeen>
  bool try_call(Address slot, Address site, Address return_address, const HasSeen& has_seen) {
    std::vector<ShadowFrame>& frames = running_.frames;
    if (frames.empty() || frames.size() == frames.capacity()) return false;
    const ShadowFrame& top = frames.back();
    if (!top.is_placed() || top.slot <= slot || !has_seen(top.slot - slot)) return false;
    ShadowFrame& frame = frames.emplace_back();
    frame.slot = slot;
    frame.return_address = return_address;
    frame.site = site;
    return true;
  }

  /// Uncovering a frame that is not placed is left to `end_block`.
  bool try_return(Address slot, Address target) {
    std::vector<ShadowFrame>& frames = running_.frames;
    if (frames.size() < 2 || frames.back().slot != slot || frames.back().return_address != target ||
        !frames[frames.size() - 2].is_placed())
      return false;
    frames.pop_back();
    return true;
  }

  void move(Address from, Address to, StackMove how);
  void end_block(const BlockEnd& end);
  bool is_settled() const;

  void enter_handler(Address interrupted_stack_pointer, Address handler_stack_pointer);
  /// The context that sigreturn restores, which the handler may have changed.
  void leave_handler(Address ip, const Registers& registers);

  /// Replaces `sites` with the call sites, innermost first. See `Stack::vouch`. Memory that is not
  /// current may hold frames that come later.
  Doubt vouch(Address stack_pointer, Address returning_slot, bool is_memory_current,
              std::vector<Address>& sites);

 private:
  using Entry = SuspendedStacks::Entry;
  using Fit = Stack::Fit;

  /// After a caught exception, a deoptimisation, or a return into a frame that one has made, an
  /// interpreter pushes return addresses by hand, until it dispatches its next instruction.
  struct Rebuilding {
    std::size_t depth = 0;
    unsigned blocks_left = 0;
  };

  void add_rebuilt_frame(Address slot);
  bool put_back(Address slot);
  /// Looks in the slots from `floor` to `last`.
  void find_popped_address(Address floor, Address last);
  void follow_popped_address(const BlockEnd& end);
  void leave(const BlockEnd& end);
  bool ends_innermost_call(const Landing& landing, bool is_return) const;
  /// Returns whether control has left the running function.
  bool choose_stack(const Stack::Detour& detour, const Landing& landing);
  void settle_within_function(Address stack_pointer);
  bool is_intact_above(const Stack& stack, Address slot) const;
  void replace_running(Stack next, Address stack_pointer);
  void resume(Entry& entry, Address stack_pointer);
  void descend(Address from, Address base);

  StackEvidence* evidence_;
  SuspendedStacks* suspended_;
  Stack running_;
  std::optional<Rebuilding> rebuilding_;
};

}  // namespace lbrsim::sim::tool

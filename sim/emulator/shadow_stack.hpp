#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "binary/address.hpp"

namespace lbrsim::sim {

struct ShadowFrame {
  /// Where the return address is kept, as `ShadowStack::position_of` gives it.
  std::uint64_t position = 0;
  Address site{};
};

/// The stacks of a process's coroutines that no thread is running, by their innermost position.
struct SuspendedStacks {
  std::mutex lock;
  std::map<std::uint64_t, std::vector<ShadowFrame>> by_position;
};

/// The true call stack of one thread of a real program.
///
/// A frame ends when the stack pointer rises above its return address, by whatever means. That
/// makes a return, a longjmp and an exception one case.
class ShadowStack {
 public:
  explicit ShadowStack(SuspendedStacks& suspended) : suspended_(&suspended) {}

  /// `stack_pointer` is as the call leaves it.
  void call(Address site, Address stack_pointer) {
    frames_.push_back({position_of(stack_pointer), site});
  }

  void settle(Address stack_pointer) {
    const std::uint64_t position = position_of(stack_pointer);
    if (frames_.empty() || frames_.back().position >= position) return;
    while (!frames_.empty() && frames_.back().position < position) frames_.pop_back();
    unchanged_ = std::min(unchanged_, frames_.size());
  }

  /// For code that sets the stack pointer outright, and so may have moved to another stack. Call it
  /// before `settle`.
  void jump(Address before, Address after);
  void set_signal_stack(Address start, std::uint64_t size);

  std::span<const ShadowFrame> frames() const { return frames_; }
  /// How many outer frames have stayed since this was last asked.
  std::size_t take_unchanged_count() { return std::exchange(unchanged_, frames_.size()); }
  void forget_unchanged() { unchanged_ = 0; }

 private:
  /// The address; but the signal stack counts as lying below all others, so that a handler's frames
  /// extend the interrupted stack wherever they are.
  std::uint64_t position_of(Address address) const {
    const std::uint64_t offset = address - signal_stack_;
    return offset < signal_stack_bytes_ ? offset : raw(address);
  }

  SuspendedStacks* suspended_;
  std::vector<ShadowFrame> frames_;  // outermost first
  std::size_t unchanged_ = 0;
  Address signal_stack_{};
  std::uint64_t signal_stack_bytes_ = 0;
};

}  // namespace lbrsim::sim

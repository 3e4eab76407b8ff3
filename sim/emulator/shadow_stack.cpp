#include "sim/emulator/shadow_stack.hpp"

namespace lbrsim::sim {
namespace {

/// A context switch keeps the callee-saved registers this near to its return address.
constexpr std::uint64_t saved_register_bytes = 128;

/// A longjmp or an exception lands in mid-function, where the ABI keeps the stack aligned. A new
/// coroutine starts as if it had just been called, eight bytes off.
bool can_land_in(std::span<const ShadowFrame> frames, std::uint64_t position) {
  return !frames.empty() && position % 16 == 0 && position > frames.back().position &&
         position <= frames.front().position + saved_register_bytes;
}

}  // namespace

void ShadowStack::jump(Address before, Address after) {
  const std::uint64_t from = position_of(before);
  const std::uint64_t to = position_of(after);
  const std::uint64_t own_frame_end = frames_.empty()
                                          ? from + saved_register_bytes
                                          : frames_.back().position + return_address_bytes;
  if (to + saved_register_bytes >= from && to <= own_frame_end) return;

  const std::scoped_lock lock(suspended_->lock);
  auto& stacks = suspended_->by_position;
  const auto above = stacks.upper_bound(to + saved_register_bytes);
  const auto nearest = above == stacks.begin() ? stacks.end() : std::prev(above);
  // A coroutine's stack may be an array within this one, so an exact match comes first.
  const bool resumes =
      nearest != stacks.end() && nearest->first + return_address_bytes >= to && to % 16 == 0;
  if (!resumes && can_land_in(frames_, to)) return;

  std::vector<ShadowFrame> next;
  if (resumes || (nearest != stacks.end() && can_land_in(nearest->second, to))) {
    next = std::move(stacks.extract(nearest).mapped());
  }
  if (!frames_.empty()) {
    const std::uint64_t innermost = frames_.back().position;
    stacks[innermost] = std::move(frames_);
  }
  frames_ = std::move(next);
  unchanged_ = 0;
}

void ShadowStack::set_signal_stack(Address start, std::uint64_t size) {
  signal_stack_ = start;
  signal_stack_bytes_ = size;
}

}  // namespace lbrsim::sim

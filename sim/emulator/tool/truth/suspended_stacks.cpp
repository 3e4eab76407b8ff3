#include "sim/emulator/tool/truth/suspended_stacks.hpp"

namespace lbrsim::sim::tool {

Stack::Link SuspendedStacks::add(Stack stack, Address stack_pointer) {
  constexpr std::size_t always_kept = 1024;
  if (by_stack_pointer_.size() > always_kept + 2 * size_after_forgetting_) forget_overwritten();
  const Stack::Link link{stack_pointer, ++suspensions_};
  by_stack_pointer_.insert_or_assign(stack_pointer, Entry{std::move(stack), link});
  return link;
}

Stack SuspendedStacks::take(Entry& entry) {
  return std::move(by_stack_pointer_.extract(entry.link.stack_pointer).mapped().stack);
}

SuspendedStacks::Entry* SuspendedStacks::caller_of(const Stack& stack) {
  if (!stack.caller) return nullptr;
  const auto found = by_stack_pointer_.find(stack.caller->stack_pointer);
  const bool has_waited =
      found != by_stack_pointer_.end() && found->second.link.suspension == stack.caller->suspension;
  return has_waited ? &found->second : nullptr;
}

bool SuspendedStacks::is_caller_of(const Stack& stack, const Entry& other) {
  const Entry* entry = caller_of(stack);
  while (entry != nullptr && entry != &other) entry = caller_of(entry->stack);
  return entry != nullptr;
}

void SuspendedStacks::forget_at(Address base) {
  const auto above = by_stack_pointer_.lower_bound(base);
  if (above != by_stack_pointer_.begin() && std::prev(above)->second.stack.base == base)
    by_stack_pointer_.erase(std::prev(above));
}

// Nothing says when a coroutine is dropped. One that was only moved is found again in memory.
void SuspendedStacks::forget_overwritten() {
  std::erase_if(by_stack_pointer_, [&](const auto& item) {
    const Stack& stack = item.second.stack;
    return !stack.frames.empty() && std::ranges::none_of(stack.frames, [&](const auto& frame) {
      return frame.is_placed() && evidence_->read(frame.slot) == frame.return_address;
    });
  });
  size_after_forgetting_ = by_stack_pointer_.size();
}

}  // namespace lbrsim::sim::tool

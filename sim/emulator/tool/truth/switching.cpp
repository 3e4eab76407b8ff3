// The part of ShadowStack that goes from one stack to another.

#include <utility>

#include "sim/emulator/tool/truth/shadow_stack.hpp"

namespace lbrsim::sim::tool {

bool ShadowStack::is_intact_above(const Stack& stack, Address slot) const {
  const ShadowFrame* frame = stack.placed_above(slot);
  return frame == nullptr || evidence_->read(frame->slot) == frame->return_address;
}

bool ShadowStack::choose_stack(const Stack::Detour& detour, const Landing& landing) {
  const Address stack_pointer = landing.slot + return_address_bytes;
  const auto resumes = [&](const auto& fits) {
    Entry* entry = suspended_->find(running_, stack_pointer, [&](const Entry& candidate) {
      return fits(candidate) && is_intact_above(candidate.stack, landing.slot);
    });
    if (entry != nullptr) resume(*entry, detour.from);
    return entry != nullptr;
  };
  // A dropped stack stays intact in memory, and a new one may start in the midst of it.
  const auto fit_of = [&](const Entry& other) {
    const bool may_go_on = evidence_->sites.returning_to(landing.target) != nullptr ||
                           other.stack.has_frame_pointer_of(landing) ||
                           suspended_->is_caller_of(running_, other);
    return may_go_on ? other.stack.fit(landing) : Fit::none;
  };
  const Fit own = running_.fit(landing);
  if (own == Fit::exact ||
      resumes([&](const Entry& other) { return fit_of(other) == Fit::exact; }) ||
      own == Fit::likely)
    return true;
  // Without a frame left to check, an old stack cannot be told from a new one in its place.
  if (resumes([&](const Entry& other) {
        const std::uint64_t slack = suspended_->is_caller_of(running_, other) ? red_zone_bytes : 0;
        const bool is_in_own_function = stack_pointer + slack >= other.link.stack_pointer &&
                                        stack_pointer <= other.stack.ceiling();
        return (is_in_own_function || fit_of(other) == Fit::likely) &&
               other.stack.placed_above(landing.slot) != nullptr;
      }))
    return true;
  if (stack_pointer <= running_.ceiling() && stack_pointer + near_bytes >= detour.from)
    return landing.slot == running_.ceiling();
  const bool keeps_frame_pointer =
      landing.frame_pointer + return_address_bytes == running_.ceiling();
  if (keeps_frame_pointer && stack_pointer < detour.from &&
      evidence_->sites.returning_to(landing.target) == nullptr && raw(stack_pointer) % 16 == 0) {
    // An alloca, and then a jump within the function.
    descend(detour.from, stack_pointer);
    return false;
  }
  suspended_->forget_at(stack_pointer);
  replace_running({.base = stack_pointer}, detour.from);
  return true;
}

void ShadowStack::settle_within_function(Address stack_pointer) {
  const Stack::Detour detour =
      std::exchange(running_.detour, std::nullopt).value_or(Stack::Detour{});
  const Address to = detour.loaded.value_or(detour.from);
  if (detour.loaded && (to > running_.ceiling() || to + red_zone_bytes < detour.from)) {
    Entry* entry = suspended_->find(running_, to, [&](const Entry& other) {
      return other.link.stack_pointer <= to && to <= other.stack.ceiling() &&
             is_intact_above(other.stack, Address{});
    });
    if (entry != nullptr) {
      resume(*entry, detour.from);
    } else if (running_.fit({to - return_address_bytes}) == Fit::none) {
      descend(detour.from, std::max(to, stack_pointer));
    }
  }
  running_.drop_up_to(std::max(stack_pointer, detour.highest) - 1);
}

void ShadowStack::replace_running(Stack next, Address stack_pointer) {
  rebuilding_.reset();
  std::swap(running_, next);
  if (!next.frames.empty()) suspended_->add(std::move(next), stack_pointer);
}

void ShadowStack::resume(Entry& entry, Address stack_pointer) {
  // A handler that jumps back to what it interrupted is over.
  if (running_.is_handler && suspended_->caller_of(running_) == &entry) running_.frames.clear();
  replace_running(suspended_->take(entry), stack_pointer);
  running_.detour.reset();
}

void ShadowStack::descend(Address from, Address base) {
  rebuilding_.reset();
  suspended_->forget_at(base);
  running_ = {.base = base, .caller = suspended_->add(std::move(running_), from)};
}

void ShadowStack::enter_handler(Address interrupted_stack_pointer, Address handler_stack_pointer) {
  descend(interrupted_stack_pointer, handler_stack_pointer);
  running_.is_handler = true;
}

void ShadowStack::leave_handler(Address ip, const Registers& registers) {
  const Address stack_pointer = registers[Register::sp];
  // A runtime may push a call of its own on the interrupted stack.
  Entry* entry = suspended_->find(running_, stack_pointer, [&](const Entry& other) {
    return other.link.stack_pointer == stack_pointer ||
           (suspended_->caller_of(running_) == &other &&
            are_near(other.link.stack_pointer, stack_pointer));
  });
  if (entry != nullptr) {
    running_ = suspended_->take(*entry);
    return;
  }
  running_.detour = {running_.base, stack_pointer, stack_pointer};
  leave({BlockEnd::Kind::indirect_jump, stack_pointer, ip, nullptr, &registers});
}

}  // namespace lbrsim::sim::tool

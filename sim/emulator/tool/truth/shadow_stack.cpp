#include "sim/emulator/tool/truth/shadow_stack.hpp"

#include <span>
#include <utility>

namespace lbrsim::sim::tool {
namespace {

using Kind = BlockEnd::Kind;
using FrameState = ShadowFrame::State;

/// A switch or an unwinder's last step is a few blocks long. Code that goes on for longer without
/// a call, a return or an indirect jump is simply running there.
constexpr unsigned most_detour_blocks = 32;

/// Deoptimisation calls its runtime between the frames that it rebuilds.
constexpr unsigned most_rebuilding_blocks = 1U << 20U;

/// Only the callee-saved registers keep a value across a call, or into another function.
bool holds(const BlockEnd& end, Address value) {
  const Registers& registers = *end.registers;
  const auto is_among = [&](std::span<const Address> values) {
    return std::ranges::find(values, value) != values.end();
  };
  if (end.kind == Kind::plain) return is_among(registers.values);
  return registers[Register::bx] == value || registers[Register::bp] == value ||
         is_among(std::span(registers.values).subspan(static_cast<std::size_t>(Register::r12)));
}

}  // namespace

bool ShadowStack::is_settled() const {
  return !running_.detour && !rebuilding_ &&
         (running_.frames.empty() || running_.frames.back().state != FrameState::held);
}

void ShadowStack::move(Address from, Address to, StackMove how) {
  if (how == StackMove::pop && running_.detour && !running_.detour->loaded) {
    // Frames are being taken apart word by word, and this one may yet be put back.
    const ShadowFrame* next = running_.placed_above(from - 1);
    if (next != nullptr && next->slot == from) {
      running_.drop_up_to(from - 1);
      running_.detour.reset();
    }
  }
  if (!running_.detour) {
    ShadowFrame* top = running_.frames.empty() ? nullptr : &running_.frames.back();
    if (how == StackMove::pop && top != nullptr && top->is_placed() && top->slot == from) {
      top->state = FrameState::held;
      return;
    }
    if (how == StackMove::push) {
      find_popped_address(to, to);
      add_rebuilt_frame(to);
    }
    const bool is_far_load =
        how == StackMove::load && (to + red_zone_bytes < from ||
                                   (top != nullptr && !top->is_placed() && !are_near(from, to)));
    if (!is_far_load && to <= running_.ceiling()) return;
    if (how != StackMove::load && running_.placed_above(Address{}) == nullptr) {
      running_.base = to;
      return;
    }
    running_.detour = {from, to};
  }
  Stack::Detour& detour = *running_.detour;
  if (how == StackMove::load) detour.loaded = detour.highest = to;
  detour.highest = std::max(detour.highest, to);
  if (how == StackMove::push) put_back(to);
}

void ShadowStack::add_rebuilt_frame(Address slot) {
  std::vector<ShadowFrame>& frames = running_.frames;
  if (!rebuilding_ || frames.size() != rebuilding_->depth || slot >= running_.ceiling()) return;
  const CallSite* site = evidence_->sites.returning_to(evidence_->read(slot));
  if (site == nullptr) return;
  frames.push_back({slot, site->return_address, site->address});
  ++rebuilding_->depth;
}

// Deoptimisation and tail calls rebuild a frame from its return address up.
bool ShadowStack::put_back(Address slot) {
  const Address highest = running_.detour ? running_.detour->highest : Address{};
  if (highest > running_.base) return false;
  const ShadowFrame* passed = running_.outermost_up_to(highest - 1);
  if (passed == nullptr || !are_near(passed->slot, slot) ||
      evidence_->read(slot) != passed->return_address)
    return false;
  const ShadowFrame frame{slot, passed->return_address, passed->site};
  running_.frames.resize(static_cast<std::size_t>(passed - running_.frames.data()));
  running_.frames.push_back(frame);
  running_.detour.reset();
  return true;
}

void ShadowStack::end_block(const BlockEnd& end) {
  if (rebuilding_ &&
      (--rebuilding_->blocks_left == 0 || running_.frames.size() < rebuilding_->depth ||
       (end.kind == Kind::indirect_jump && running_.frames.size() == rebuilding_->depth)))
    rebuilding_.reset();
  // A fault ends a block early, and unseen.
  move(end.stack_pointer, end.stack_pointer, StackMove::step);
  const bool is_tail_call = end.kind != Kind::ret && running_.detour && put_back(end.stack_pointer);
  if (end.kind == Kind::ret || (end.kind == Kind::indirect_jump && !is_tail_call)) {
    leave(end);
  } else if (running_.detour &&
             (end.kind == Kind::call || ++running_.detour->blocks > most_detour_blocks)) {
    settle_within_function(end.stack_pointer);
  }
  if (!running_.detour && end.kind != Kind::ret) follow_popped_address(end);
  if (end.kind == Kind::call) running_.push(*end.site, end.stack_pointer - return_address_bytes);
}

void ShadowStack::find_popped_address(Address floor, Address last) {
  if (running_.frames.empty() || !running_.frames.back().is_popped()) return;
  ShadowFrame& top = running_.frames.back();
  if (running_.placed_above(Address{}) != nullptr) last = std::min(last, running_.ceiling() - 1);
  const auto slot = find_word(top.return_address, floor, last + 1, *evidence_);
  if (!slot) return;
  if (top.state == FrameState::lost) rebuilding_ = {running_.frames.size(), most_rebuilding_blocks};
  top.slot = *slot;
  top.state = FrameState::placed;
  running_.base = std::max(running_.base, *slot + return_address_bytes);
}

void ShadowStack::follow_popped_address(const BlockEnd& end) {
  if (running_.frames.empty()) return;
  ShadowFrame& top = running_.frames.back();
  // Further up, the same address could be that of an outer call.
  find_popped_address(end.stack_pointer, std::max(end.stack_pointer, top.slot));
  if (top.state == FrameState::held && !holds(end, top.return_address)) {
    top.state = FrameState::lost;
    // It has gone to a handler, and not as a tail call, which would have its return address.
    if (end.kind == Kind::indirect_jump) running_.frames.pop_back();
  }
}

void ShadowStack::leave(const BlockEnd& end) {
  const bool is_return = end.kind == Kind::ret;
  const Landing landing{is_return ? end.stack_pointer : end.stack_pointer - return_address_bytes,
                        end.target, (*end.registers)[Register::bp]};
  const auto detour = std::exchange(running_.detour, std::nullopt);
  const bool has_left =
      detour && detour->loaded ? choose_stack(*detour, landing) : detour || is_return;

  std::vector<ShadowFrame>& frames = running_.frames;
  if (ends_innermost_call(landing, is_return)) {
    frames.pop_back();
    return;
  }
  if (!has_left) return;
  // The stack pointer may have come down again since it passed some frames.
  const Address last_left = detour ? std::max(landing.slot, detour->highest - 1) : landing.slot;
  const ShadowFrame* left = running_.outermost_up_to(last_left);
  if (left != nullptr && left->return_address == landing.target) {
    frames.resize(static_cast<std::size_t>(left - frames.data()));
    return;
  }
  const bool has_unwound = left != nullptr && !is_return;
  running_.drop_up_to(last_left);
  const CallSite* site = evidence_->sites.returning_to(landing.target);
  if (site != nullptr) running_.rejoin(*site, landing.slot, *evidence_);
  const bool is_made_up_return = is_return && left == nullptr && site == nullptr;
  if (has_unwound || is_made_up_return) rebuilding_ = {frames.size(), most_detour_blocks};
}

// A return address that was moved is known by its value. One that is still in its place above
// belongs to an outer call of the same site.
bool ShadowStack::ends_innermost_call(const Landing& landing, bool is_return) const {
  if (running_.frames.empty()) return false;
  const ShadowFrame& top = running_.frames.back();
  if (top.return_address != landing.target) return false;
  if (!top.is_placed()) return landing.slot < running_.ceiling();
  return is_return && (landing.slot == top.slot ||
                       (landing.slot < top.slot && !is_intact_above(running_, landing.slot)));
}

Doubt ShadowStack::vouch(Address stack_pointer, Address returning_slot, bool is_memory_current,
                         std::vector<Address>& sites) {
  sites.clear();
  Doubt doubt = running_.vouch(stack_pointer, returning_slot,
                               is_memory_current ? Stack::Mending::any : Stack::Mending::moved,
                               *evidence_, sites);
  for (Entry* entry = suspended_->caller_of(running_); entry != nullptr && doubt == Doubt::none;
       entry = suspended_->caller_of(entry->stack)) {
    // Other frames in its place would be those of whoever has the memory now.
    doubt =
        entry->stack.vouch(entry->link.stack_pointer, {}, Stack::Mending::moved, *evidence_, sites);
  }
  return doubt;
}

}  // namespace lbrsim::sim::tool

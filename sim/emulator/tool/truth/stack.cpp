#include "sim/emulator/tool/truth/stack.hpp"

#include <ranges>
#include <span>

namespace lbrsim::sim::tool {

using State = ShadowFrame::State;

constexpr std::uint64_t most_searched_bytes = 4096;

std::optional<Address> find_word(Address word, Address floor, Address limit,
                                 const StackEvidence& evidence) {
  for (Address slot = floor; slot < std::min(limit, floor + most_searched_bytes);
       slot = slot + return_address_bytes) {
    if (evidence.read(slot) == word) return slot;
  }
  return std::nullopt;
}

namespace {

/// An adaptor may have moved the return address down, to make room for arguments. What is found
/// may also be an unwinder's note of it, so the frame keeps its own slot.
std::optional<Address> moved_slot_of(const ShadowFrame& frame, Address floor,
                                     const StackEvidence& evidence) {
  for (Address slot = frame.slot; slot > floor && frame.slot - slot < most_searched_bytes;) {
    slot = slot - return_address_bytes;
    if (evidence.read(slot) == frame.return_address) return slot;
  }
  return std::nullopt;
}

}  // namespace

const ShadowFrame* Stack::placed_above(Address slot) const {
  for (const ShadowFrame& frame : frames | std::views::reverse) {
    if (frame.is_placed() && frame.slot > slot) return &frame;
  }
  return nullptr;
}

const ShadowFrame* Stack::outermost_up_to(Address slot) const {
  const ShadowFrame* outermost = nullptr;
  for (const ShadowFrame& frame : frames | std::views::reverse) {
    if (frame.is_placed() && frame.slot > slot) break;
    if (frame.state != State::unknown && frame.slot <= slot) outermost = &frame;
  }
  return outermost;
}

Address Stack::ceiling() const {
  const ShadowFrame* innermost = placed_above(Address{});
  return innermost == nullptr ? base : innermost->slot;
}

Stack::Fit Stack::fit(const Landing& landing) const {
  if (landing.slot >= base) return Fit::none;
  const ShadowFrame* left = outermost_up_to(landing.slot);
  if (left == nullptr) return Fit::none;
  if (left->slot == landing.slot) return Fit::exact;
  if (left->return_address == landing.target || landing.slot - left->slot <= near_bytes)
    return Fit::likely;
  // Far into a frame there is either a coroutine's stack, which starts as if just called, or the
  // end of an alloca, which has a frame pointer.
  const bool is_in_mid_function = raw(landing.slot) % 16 != 0;
  return is_in_mid_function && has_frame_pointer_of(landing) ? Fit::likely : Fit::none;
}

bool Stack::has_frame_pointer_of(const Landing& landing) const {
  const ShadowFrame* own = placed_above(landing.slot);
  return own != nullptr && landing.frame_pointer + return_address_bytes == own->slot;
}

void Stack::push(CallSite& site, Address slot) {
  // A site that is at its usual distance from the next return address has no frame in between.
  const bool is_adjacent = placed_above(slot) == nullptr
                               ? site.root_distance == base - slot
                               : site.has_fixed_distance() && site.has_seen(ceiling() - slot);
  while (is_adjacent && !frames.empty() && !frames.back().is_placed()) frames.pop_back();
  if (frames.empty()) {
    if (!caller) site.root_distance = base - slot;
  } else if (frames.back().is_placed()) {
    site.note_distance(frames.back().slot - slot);
  }
  frames.push_back({slot, site.return_address, site.address});
}

void Stack::drop_up_to(Address slot) {
  std::size_t kept = frames.size();
  for (std::size_t position = kept; position-- > 0;) {
    if (!frames[position].is_placed()) continue;
    if (frames[position].slot > slot) break;
    kept = position;
  }
  frames.resize(kept);
}

void Stack::rejoin(const CallSite& site, Address slot, const StackEvidence& evidence) {
  std::vector<ShadowFrame> found;  // innermost first
  for (const CallSite* inner = &site;;) {
    drop_up_to(slot);
    const ShadowFrame* outer = placed_above(slot);
    if (outer != nullptr && inner->has_seen(outer->slot - slot) &&
        evidence.read(outer->slot) == outer->return_address) {
      while (inner->has_fixed_distance() && !frames.back().is_placed()) frames.pop_back();
      break;
    }
    const CallSite* next =
        inner->has_fixed_distance()
            ? evidence.sites.returning_to(evidence.read(slot + inner->least_distance))
            : nullptr;
    if (next != nullptr) {
      slot = slot + inner->least_distance;
      inner = next;
      found.push_back({slot, next->return_address, next->address});
      continue;
    }
    const bool is_root = inner->root_distance != 0 &&
                         (!inner->has_had_callers() ||
                          (inner->has_fixed_distance() && inner->has_seen(inner->root_distance)));
    if (is_root) {
      frames.clear();
      if (base != slot + inner->root_distance) caller.reset();
      base = slot + inner->root_distance;
      break;
    }
    const bool is_first_of_callee = frames.empty() && caller && !inner->has_had_callers();
    if (!is_first_of_callee && (frames.empty() || frames.back().state != State::unknown))
      frames.push_back({.state = State::unknown});
    base = std::max(base, slot + return_address_bytes);
    break;
  }
  frames.insert(frames.end(), found.rbegin(), found.rend());
}

std::optional<std::size_t> Stack::take_copied_frames(std::size_t position, const CallSite& site,
                                                     const StackEvidence& evidence) {
  ShadowFrame& frame = frames[position];
  // Another stack may have been copied over this one. But an exception's unwinder also puts another
  // call's return address in the place of its own, just before it leaves.
  const auto is_intact = [&](const ShadowFrame& own) {
    return own.is_placed() && evidence.read(own.slot) == own.return_address;
  };
  if (position > 0 && is_intact(frames[position - 1])) return std::nullopt;
  Stack mended = *this;
  mended.frames.resize(position);
  mended.rejoin(site, frame.slot, evidence);
  if (std::ranges::count(mended.frames, State::unknown, &ShadowFrame::state) != 0)
    return std::nullopt;
  frame = {frame.slot, site.return_address, site.address};
  const std::size_t new_position = mended.frames.size();
  std::ranges::copy(std::span(frames).subspan(position), std::back_inserter(mended.frames));
  *this = std::move(mended);
  return new_position;
}

Doubt Stack::vouch(Address stack_pointer, Address returning_slot, Mending mending,
                   const StackEvidence& evidence, std::vector<Address>& sites) {
  if (detour) return Doubt::switching;
  Address floor = stack_pointer;
  for (std::size_t position = frames.size(); position-- > 0;) {
    const ShadowFrame& frame = frames[position];
    if (frame.state == State::lost) return Doubt::taken_off;
    if (frame.state == State::unknown) return Doubt::unknown_callers;
    if (frame.is_placed()) {
      if (frame.slot < floor) return Doubt::switching;
      std::optional<Address> slot = frame.slot;
      const Address word = *slot == returning_slot ? frame.return_address : evidence.read(*slot);
      if (word != frame.return_address) {
        const CallSite* site =
            mending == Mending::any ? evidence.sites.returning_to(word) : nullptr;
        if (site == nullptr) {
          slot = moved_slot_of(frame, floor, evidence);
        } else if (const auto new_position = take_copied_frames(position, *site, evidence)) {
          position = *new_position;
        } else {
          slot.reset();
        }
      }
      if (!slot) return Doubt::overwritten;
      floor = *slot + return_address_bytes;
    }
    sites.push_back(frames[position].site);
  }
  return Doubt::none;
}

}  // namespace lbrsim::sim::tool

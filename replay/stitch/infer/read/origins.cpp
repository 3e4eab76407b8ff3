#include "replay/stitch/infer/read/origins.hpp"

#include <algorithm>

namespace lbrsim::replay::infer {
namespace {

/// A frame further than this from its thread's origin is on another stack.
constexpr std::int64_t most_stack_bytes = 64 << 20;
/// The stacks of one process's threads end at the same place in a page.
constexpr std::uint64_t page_bytes = 4096;
constexpr std::size_t most_marks = 24;
constexpr std::size_t most_voting_frames = 4096;
/// In frames that coincide, each of a function that was seen at no other height.
constexpr double least_votes = 2.4;
constexpr double page_votes = 1.5;

std::int64_t bytes_below(Address origin, Address address) {
  return static_cast<std::int64_t>(origin - address);
}

}  // namespace

void Origins::learn_root(Stack& stack, const Observation& seen, const Reading& reading,
                         Address top) {
  if (seen.ring_depth != 0 && reading.first_slot != CodeFacts::unknown_size) {
    const auto slot = static_cast<std::uint32_t>(
        (reading.first_slot - (reading.places.size() - 1)) % seen.ring_depth);
    stack.has_shifted = stack.has_shifted || stack.first_slot.value_or(slot) != slot;
    stack.first_slot = slot;
  }
  if (raw(top) == 0) return;
  if (stack.top.lead == 0) stack.top.address = top;
  stack.top.lead = stack.top.address == top ? stack.top.lead + 1 : stack.top.lead - 1;
  if (stack.origin != Origin{0, stack.top.address}) stack.frames.clear();
  stack.origin = {0, stack.top.address};
  stack.is_laid_over = true;
}

void Origins::add_frame(Stack& stack, ProcedureId procedure, Address top) {
  if (!stack.origin) stack.origin = {++scale_count_, top};
  if (stack.frames.size() >= most_voting_frames || !stack.frames.emplace(procedure, top).second)
    return;
  const Origin own = *stack.origin;
  auto& marks = marks_[procedure];
  for (const Mark mark : marks) {
    if (stack.is_laid_over || mark.scale >= own.scale) continue;
    stack.votes[{mark.scale, top + static_cast<std::uint64_t>(mark.height)}] +=
        1.0 / static_cast<double>(std::ranges::count(marks, mark.scale, &Mark::scale));
  }
  const Mark mark{own.scale, bytes_below(own.address, top)};
  const auto is_same = [&](Mark other) {
    return other.scale == mark.scale && other.height == mark.height;
  };
  if (marks.size() < most_marks && std::ranges::none_of(marks, is_same)) marks.push_back(mark);
}

void Origins::lay_over(Stack& stack, std::uint64_t image) {
  std::optional<std::tuple<double, std::uint32_t, Address>> best;
  const auto score_of = [&](const auto& entry) {
    const auto first = first_origins_.find({image, entry.first.scale});
    const bool is_in_step =
        first != first_origins_.end() && (first->second - entry.first.address) % page_bytes == 0;
    return entry.second + (is_in_step ? page_votes : 0);
  };
  for (const auto& entry : stack.votes)
    best = std::max(best, {{score_of(entry), ~entry.first.scale, entry.first.address}});
  if (!best || std::get<0>(*best) < least_votes) return;
  const Origin chosen{~std::get<1>(*best), std::get<2>(*best)};
  const auto is_rival = [&](const auto& entry) {
    return entry.first.scale == chosen.scale && entry.first != chosen &&
           2 * score_of(entry) > std::get<0>(*best);
  };
  if (std::ranges::any_of(stack.votes, is_rival)) return;
  stack = {.origin = chosen, .is_laid_over = true, .first_slot = stack.first_slot};
}

void Origins::learn(StackName name, const Observation& seen, const Reading& reading) {
  Stack& stack = stacks_[name.stack];
  const std::size_t known_frames = stack.frames.size();
  Address top = reading.first_top;
  for (std::size_t number = 0; number < reading.places.size() && raw(top) != 0; ++number) {
    const CodeFacts::Place place = code_->at(reading.places[number]);
    if (number > 0)
      top = place.frame_bytes == CodeFacts::unknown_size ? Address{} : top + place.frame_bytes;
    if (raw(top) != 0) add_frame(stack, place.procedure, top);
  }
  if (reading.places.size() > 1 && code_->at(reading.places.back()).is_root)
    learn_root(stack, seen, reading, top);
  if (!stack.is_laid_over && stack.frames.size() != known_frames) lay_over(stack, name.image);
  if (stack.origin)
    first_origins_.try_emplace({name.image, stack.origin->scale}, stack.origin->address);
}

Position Origins::position_of(StackName name, const Observation& seen, const Reading& reading,
                              bool trusts_slots) const {
  const auto found = stacks_.find(name.stack);
  if (found == stacks_.end()) return {};
  const Stack& stack = found->second;
  if (stack.origin && raw(seen.stack_pointer) != 0) {
    const std::int64_t height = bytes_below(stack.origin->address, reading.first_top);
    const std::int64_t least = stack.origin->scale == 0 ? 0 : -most_stack_bytes;
    const bool is_on_stack = height >= least && height < most_stack_bytes;
    return is_on_stack ? Position::of(Position::Kind::height, height, stack.origin->scale)
                       : Position{};
  }
  if (!trusts_slots || !stack.first_slot || stack.has_shifted || seen.ring_depth == 0 ||
      reading.first_slot == CodeFacts::unknown_size)
    return {};
  return Position::of(Position::Kind::depth,
                      (reading.first_slot - *stack.first_slot) % seen.ring_depth, seen.ring_depth);
}

}  // namespace lbrsim::replay::infer

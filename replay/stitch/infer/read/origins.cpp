#include "replay/stitch/infer/read/origins.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace lbrsim::replay::infer {
namespace {

/// A frame further than this from its thread's origin is on another stack.
constexpr std::int64_t most_stack_bytes = 64 << 20;
/// The stacks of one process's threads end at the same place in a page.
constexpr std::uint64_t page_bytes = 4096;
constexpr std::size_t most_marks = 24;
constexpr std::size_t most_voting_frames = 128;
constexpr std::uint32_t compared_samples = 32;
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
  stack.origin = {0, stack.top.address};
  for (const auto& [procedure, frame_top] : std::exchange(stack.frames, {}))
    add_frame(stack, procedure, frame_top);
}

void Origins::add_frame(Stack& stack, ProcedureId procedure, Address top) {
  if (!stack.origin) stack.origin = {++scale_count_, top};
  const Origin own = *stack.origin;
  if (own.scale != 0 && stack.frames.size() < most_voting_frames)
    stack.frames.emplace(procedure, top);
  auto& marks = marks_[procedure];
  const Mark mark{own.scale, bytes_below(own.address, top)};
  if (std::ranges::find(marks, mark) != marks.end()) return;
  if (marks.size() < most_marks) {
    marks.push_back(mark);
  } else if (Mark& least = *std::ranges::max_element(marks, {}, &Mark::scale);
             least.scale > mark.scale) {
    least = mark;
  }
}

// Only an origin that was found earlier can replace a stack's own, so that all end at the same.
void Origins::lay_over(Stack& stack) {
  if (!stack.origin || stack.origin->scale == 0) return;
  std::map<Origin, double> votes;
  for (const auto& [procedure, top] : stack.frames) {
    const auto& marks = marks_[procedure];
    for (const Mark mark : marks) {
      if (mark.scale >= stack.origin->scale) continue;
      votes[{mark.scale, top + static_cast<std::uint64_t>(mark.height)}] +=
          1.0 / static_cast<double>(std::ranges::count(marks, mark.scale, &Mark::scale));
    }
  }
  // Threads can run the same calls under different entry functions, whose frames then coincide
  // though their tops do not.
  for (auto& [origin, count] : votes) {
    const auto first = first_origins_.find({stack.image, origin.scale});
    if (first == first_origins_.end()) continue;
    count = (first->second - origin.address) % page_bytes == 0 ? count + page_votes : 0;
  }
  for (const auto& [origin, count] : votes) {
    const auto is_rival = [&, chosen = origin, least = count / 2](const auto& other) {
      return other.first.scale == chosen.scale && other.first != chosen && other.second > least;
    };
    if (count < least_votes || std::ranges::any_of(votes, is_rival)) continue;
    stack.origin = origin;
    return;
  }
}

void Origins::settle() {
  for (auto& [name, stack] : stacks_) lay_over(stack);
}

void Origins::learn(StackName name, const Observation& seen, const Reading& reading) {
  Stack& stack = stacks_[name.stack];
  stack.image = name.image;
  // The first samples and then ever fewer are enough to compare stacks by.
  ++stack.samples;
  const bool is_compared =
      stack.samples <= compared_samples || stack.samples % compared_samples == 0;
  const bool is_rooted = reading.places.size() > 1 && code_->at(reading.places.back()).is_root;
  Address top = reading.first_top;
  for (std::size_t number = 0; number < reading.places.size() && raw(top) != 0 &&
                               (is_compared || is_rooted || !stack.origin);
       ++number) {
    const CodeFacts::Place place = code_->at(reading.places[number]);
    const std::uint32_t bytes = number == 0 ? 0 : reading.bytes_of(number, place);
    top = bytes == CodeFacts::unknown_size ? Address{} : top + bytes;
    if (raw(top) != 0 && (is_compared || !stack.origin)) add_frame(stack, place.procedure, top);
  }
  if (is_rooted) learn_root(stack, seen, reading, top);
  if (std::has_single_bit(stack.samples)) lay_over(stack);
  if (stack.origin)
    first_origins_.try_emplace({name.image, stack.origin->scale}, stack.origin->address);
}

Position Origins::position_of(StackName name, const Observation& seen, const Reading& reading,
                              bool trusts_slots) const {
  const auto found = stacks_.find(name.stack);
  if (found == stacks_.end()) return {};
  const Stack& stack = found->second;
  if (stack.origin && raw(seen.stack_pointer) != 0) {
    const bool is_sized = raw(reading.first_top) != 0;
    const std::int64_t height =
        bytes_below(stack.origin->address, is_sized ? reading.first_top : reading.first_bottom);
    const std::int64_t least = stack.origin->scale == 0 ? 0 : -most_stack_bytes;
    const bool is_on_stack = height >= least && height < most_stack_bytes;
    return is_on_stack ? Position::of(is_sized ? Position::Kind::height : Position::Kind::bottom,
                                      height, stack.origin->scale)
                       : Position{};
  }
  if (!trusts_slots || !stack.first_slot || stack.has_shifted || seen.ring_depth == 0 ||
      reading.first_slot == CodeFacts::unknown_size)
    return {};
  return Position::of(Position::Kind::depth,
                      (reading.first_slot - *stack.first_slot) % seen.ring_depth, seen.ring_depth);
}

}  // namespace lbrsim::replay::infer

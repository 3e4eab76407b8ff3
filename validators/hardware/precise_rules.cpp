#include <algorithm>
#include <array>

#include "validators/hardware/obstacles.hpp"
#include "validators/hardware/rules.hpp"

// Which moment each part of a precise sample shows. dense_calls.c says how a level is read off.

namespace lbrsim::validators {
namespace {

using Judgement = HardwareRule::Judgement;

int level_of_ring(const Observation& seen) {
  const auto is_on_ladder = [](const ObservedEntry& entry) {
    return ladder_level(entry.from_function).has_value();
  };
  return static_cast<int>(std::ranges::find_if_not(seen.ring, is_on_ladder) - seen.ring.begin());
}

std::optional<int> level_of_stack_pointer(const LadderStep& step) {
  constexpr std::uint64_t alignment = 256;
  if (!step.stack_pointer) return std::nullopt;
  return static_cast<int>((0 - *step.stack_pointer) % alignment / return_address_bytes);
}

Judgement is_marked_exact(const Observation& seen, const Observations& /*all*/) {
  return seen.step.is_marked_exact;
}

Judgement has_the_models_ring(const Observation& seen, const Observations& all) {
  const LadderStep& step = seen.step;
  if (!all.cpu->pebs_holds_entries) return level_of_ring(seen) == step.interrupt_level;
  return level_of_ring(seen) == step.level_after &&
         (!step.is_call || seen.ring[0].branch.from == step.ip);
}

Judgement call_has_the_models_ring(const Observation& seen, const Observations& all) {
  return seen.step.is_call ? has_the_models_ring(seen, all) : std::nullopt;
}

Judgement return_has_the_models_ring(const Observation& seen, const Observations& all) {
  return seen.step.is_call ? std::nullopt : has_the_models_ring(seen, all);
}

Judgement callchain_starts_elsewhere(const Observation& seen, const Observations& /*all*/) {
  return seen.step.interrupt_level && seen.step.interrupt_ip != seen.step.ip;
}

Judgement index_is_the_interrupts(const Observation& seen, const Observations& all) {
  const auto bottom = [&](const Observation& one) {
    const auto level = static_cast<std::uint64_t>(one.step.interrupt_level.value_or(0));
    return (one.hw_index + all.ring_depth - level) % all.ring_depth;
  };
  // The middle sample is the least likely to be a stray one.
  return bottom(seen) == bottom(all.spins[all.spins.size() / 2]);
}

/// Kernels differ, so the recording is held to whichever of the two it is nearer.
bool has_late_stack_pointer(const Observations& all) {
  int lead = 0;
  for (const Observation& seen : all.spins) {
    const std::optional<int> level = level_of_stack_pointer(seen.step);
    if (level == seen.step.interrupt_level) ++lead;
    if (level == seen.step.level_after) --lead;
  }
  return lead > 0;
}

Judgement stack_pointer_keeps_to_one_moment(const Observation& seen, const Observations& all) {
  const LadderStep& step = seen.step;
  const std::optional<int> level = level_of_stack_pointer(step);
  return level && level == (has_late_stack_pointer(all) ? step.interrupt_level : step.level_after);
}

std::string_view moment_of_stack_pointer(const Observations& all) {
  if (!has_late_stack_pointer(all)) return "the stack pointer is from PEBS";
  if (all.cpu == nullptr || !all.cpu->pebs_holds_entries)
    return "the stack pointer is the interrupt's";
  return "the stack pointer is the interrupt's, and so disagrees with the ring; the model does "
         "that with --kernel-quirks late-stack-pointer";
}

std::string_view without_precise_model(const Observations& all) {
  return without_precision(all).empty() ? without_model(all) : without_precision(all);
}

std::string_view without_precise_index(const Observations& all) {
  return without_precision(all).empty() ? without_index(all) : without_precision(all);
}

constexpr std::array precise_rule_table{
    HardwareRule{"precise-ip", "a precise sample's ip is marked as the instruction's own",
                 "dense_calls", "", is_marked_exact, without_precision},
    HardwareRule{"precise-call", "a sampled call is in the ring; before Ice Lake the ring is late",
                 "dense_calls", "", call_has_the_models_ring, without_precise_model},
    HardwareRule{"precise-return", "a sampled return has popped; before Ice Lake the ring is late",
                 "dense_calls", "", return_has_the_models_ring, without_precise_model},
    HardwareRule{"precise-callchain", "the callchain starts at the interrupt, not at the ip",
                 "dense_calls", "", callchain_starts_elsewhere, without_precision},
    HardwareRule{"precise-index", "hw_idx is read at the interrupt", "dense_calls", "",
                 index_is_the_interrupts, without_precise_index},
    HardwareRule{"precise-stack-pointer", "sp is from after the instruction, or always late",
                 "dense_calls", "", stack_pointer_keeps_to_one_moment, without_precision,
                 moment_of_stack_pointer},
};

}  // namespace

std::span<const HardwareRule> precise_rules() { return precise_rule_table; }

}  // namespace lbrsim::validators

#include "validators/hardware/rules.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "validators/hardware/obstacles.hpp"

// The numbers of calls below are those of the programs in sim/hardware/microbenchmarks.

namespace lbrsim::validators {
namespace {

using Judgement = HardwareRule::Judgement;
using perfdata::Branch;

/// Whether the ring is an inner part of the truth, at least `least` calls long.
bool is_true_for(std::size_t least, const Observation& seen) {
  return seen.ring.size() >= least && seen.true_entries() == seen.ring.size();
}

Judgement holds_true_calls(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(2, seen);
}

Judgement is_full_when_deep(const Observation& seen, const Observations& all) {
  if (seen.truth.size() < std::min(all.deepest, 2 * all.ring_depth)) return std::nullopt;
  return is_true_for(all.ring_depth, seen) && seen.ring.size() == all.ring_depth;
}

Judgement shrinks_with_each_return(const Observation& seen, const Observations& all) {
  const std::size_t returns = all.deepest - seen.truth.size();
  // The call to the spin is there even when all else is gone.
  const std::size_t left = returns < all.ring_depth ? all.ring_depth - returns : 1;
  return is_true_for(left, seen) && seen.ring.size() == left;
}

Judgement index_follows_depth(const Observation& seen, const Observations& all) {
  const Observation& first = all.spins.front();
  if (seen.number == first.number) return std::nullopt;
  return (seen.hw_index + first.truth.size()) % all.ring_depth ==
         (first.hw_index + seen.truth.size()) % all.ring_depth;
}

Judgement names_the_first_callee(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(4, seen) && seen.ring[0].to_function == "tail_caller";
}

Judgement names_the_thunk(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(5, seen) && seen.ring[0].to_function == "thunk";
}

Judgement is_one_short_of_full(const Observation& seen, const Observations& all) {
  return is_true_for(1, seen) && seen.ring.size() + 1 == all.ring_depth;
}

Judgement keeps_five_levels(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(5, seen);
}

/// Further out are the gaps that earlier signals left.
Judgement joins_handler_to_interrupted(const Observation& seen, const Observations& /*all*/) {
  return seen.true_entries() >= 6;
}

Judgement lacks_the_interrupted_call(const Observation& seen, const Observations& /*all*/) {
  return seen.true_entries() == 1 && seen.ring.size() > 1 && seen.truth.size() > 2 &&
         Address{seen.ring[1].branch.from} == seen.truth[2];
}

Judgement keeps_skipped_frames(const Observation& seen, const Observations& /*all*/) {
  return seen.true_entries() == 1 &&
         std::ranges::count(seen.ring, "skipped", &ObservedEntry::to_function) > 0;
}

Judgement keeps_the_other_stack(const Observation& seen, const Observations& /*all*/) {
  return seen.truth.size() == 1 && seen.true_entries() == 1 && seen.ring.size() > 1 &&
         seen.ring[1].to_function == "resume";
}

Judgement is_the_whole_stack(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(seen.truth.size(), seen);
}

Judgement has_only_the_spin(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(1, seen) && seen.ring.size() == 1;
}

Judgement is_full_of_the_loop(const Observation& seen, const Observations& all) {
  const auto is_back_edge = [&](const ObservedEntry& entry) {
    return entry.from_function == seen.function && entry.branch.to < entry.branch.from &&
           entry.branch.from == seen.ring[0].branch.from;
  };
  return seen.ring.size() == all.ring_depth && std::ranges::all_of(seen.ring, is_back_edge);
}

Judgement has_the_models_depth(const Observation& seen, const Observations& all) {
  if (seen.truth.size() != all.deepest) return std::nullopt;
  return seen.ring.size() == all.cpu->depth;
}

Judgement has_the_models_flags(const Observation& seen, const Observations& all) {
  if (seen.ring.empty()) return std::nullopt;
  const bool is_from_pebs = all.event.attr.precise_ip != 0 && all.cpu->pebs_holds_entries;
  const bool is_unread = all.cpu->has_info_register && !is_from_pebs &&
                         all.event.branch_option(PERF_SAMPLE_BRANCH_NO_FLAGS) &&
                         all.event.branch_option(PERF_SAMPLE_BRANCH_NO_CYCLES);
  const Branch& newest = seen.ring[0].branch;
  const bool has_flags = newest.predicted() || newest.mispredicted();
  return is_unread ? !has_flags && newest.cycles() == 0 : has_flags;
}

Judgement has_saturated(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(1, seen) && seen.ring[0].branch.cycles() == Branch::max_cycles;
}

Judgement has_not_saturated(const Observation& seen, const Observations& /*all*/) {
  return is_true_for(1, seen) && seen.ring[0].branch.cycles() < Branch::max_cycles;
}

/// An interrupt or a switch within a gap may restart the count, so a few gaps prove nothing.
std::string_view without_many_gaps(const Observations& all) {
  constexpr std::ptrdiff_t least_samples = 50;
  if (!without_cycles(all).empty()) return without_cycles(all);
  return std::ranges::count(all.spins, "spin_after", &Observation::function) < least_samples
             ? "fewer than 50 samples follow a long gap"
             : "";
}

constexpr std::array rule_table{
    HardwareRule{"call-pushes", "a call pushes its own address, and a return pops it", "shallow",
                 "spin", holds_true_calls},
    HardwareRule{"recursion", "each recursive call has its own entry", "recursion", "spin",
                 is_full_when_deep, without_depth},
    HardwareRule{"mutual-recursion", "entries are in the order of the calls", "mutual_recursion",
                 "spin", holds_true_calls},
    HardwareRule{"depth", "the ring is as deep as the generation's model", "chain", "spin",
                 has_the_models_depth, without_model},
    HardwareRule{"overflow", "overflow overwrites the oldest entry", "chain", "spin",
                 is_full_when_deep, without_depth},
    HardwareRule{"return-zeroes-slot", "a return clears its slot, so lost frames never reappear",
                 "chain", "spin_after", shrinks_with_each_return, without_depth},
    HardwareRule{"index", "hw_idx rises with a call and falls with a return", "shallow", "",
                 index_follows_depth, without_index},
    HardwareRule{"empty-return-moves-top", "a return on an empty ring still moves hw_idx", "chain",
                 "", index_follows_depth, without_index},
    HardwareRule{"tail-call", "a jump pushes nothing, and TO names the first callee", "tail_calls",
                 "spin", names_the_first_callee},
    HardwareRule{"zero-length-call", "a call to the next instruction is not pushed",
                 "zero_length_calls", "spin_after", keeps_five_levels},
    HardwareRule{"retpoline-call", "a retpoline call leaves one entry, to the thunk", "retpolines",
                 "spin", names_the_thunk},
    HardwareRule{"retpoline-jump", "a retpoline jump costs a full ring its oldest entry",
                 "retpolines", "spin_after", is_one_short_of_full, without_depth},
    HardwareRule{"signal-delivery", "a signal's delivery pushes nothing", "signals", "spin",
                 joins_handler_to_interrupted},
    HardwareRule{"signal-return", "a handler's return costs the innermost entry", "signals",
                 "spin_after", lacks_the_interrupted_call},
    HardwareRule{"longjmp", "frames that longjmp skips stay in the ring", "longjmp", "spin_after",
                 keeps_skipped_frames},
    HardwareRule{"exception", "frames that an exception skips stay in the ring", "exceptions",
                 "spin_after", keeps_skipped_frames},
    HardwareRule{"coroutine", "a change of stack does not change the ring", "coroutines",
                 "spin_after", keeps_the_other_stack},
    HardwareRule{"new-thread", "a new thread starts with an empty ring of its own", "threads",
                 "spin", is_the_whole_stack},
    HardwareRule{"fork", "a forked child starts with an empty ring", "fork", "spin_after",
                 has_only_the_spin},
    HardwareRule{"context-switch", "the ring survives system calls and context switches",
                 "context_switches", "spin_after", keeps_five_levels},
    HardwareRule{"plain-branches", "without call-stack mode every taken branch is pushed",
                 "small_loop", "spin", is_full_of_the_loop, without_depth},
    HardwareRule{"no-flags", "NO_FLAGS with NO_CYCLES acts only on an INFO register", "shallow",
                 "spin", has_the_models_flags, without_model},
    HardwareRule{"keep-flags", "without those two, entries carry their prediction", "long_gaps",
                 "spin", has_the_models_flags, without_model},
    HardwareRule{"cycles-saturate", "the cycle count stops at 65535", "long_gaps", "spin_after",
                 has_saturated, without_many_gaps},
    HardwareRule{"cycles-restart", "a call soon after another counts fewer", "long_gaps", "spin",
                 has_not_saturated, without_cycles},
};

}  // namespace

std::span<const HardwareRule> hardware_rules() {
  static const std::vector<HardwareRule> all = [] {
    std::vector<HardwareRule> rules(rule_table.begin(), rule_table.end());
    std::ranges::copy(precise_rules(), std::back_inserter(rules));
    return rules;
  }();
  return all;
}

}  // namespace lbrsim::validators

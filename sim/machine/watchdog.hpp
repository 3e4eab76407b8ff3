#pragma once

#include <cstdint>

#include "sim/machine/task.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::sim {

/// Refuses a run that would never be sampled, or would fill the memory or the disk first. It counts
/// work and not time, so a scenario gets the same answer on any machine.
class Watchdog {
 public:
  explicit Watchdog(const Scenario& scenario) : scenario_(&scenario) {}

  /// `steps` is always the interpreter's count so far.
  void note_sample(std::uint64_t steps) {
    effort_at_sample_ = steps + chores_;
    starts_since_sample_ = 0;
  }
  /// Work of the machine's own, in about as many steps as it takes.
  void note_chores(std::uint64_t count) { chores_ += count; }
  /// A thread or a program has started. A forked one has its parent's stacks by now.
  void note_start(const Task& task, Place place);

  void check(std::uint64_t steps, std::uint64_t clock) const;
  /// `threads` maps anything to tasks. They are looked at only now and then.
  template <typename Threads>
  void check_stacks(std::uint64_t steps, const Threads& threads) {
    if (steps + chores_ < next_stack_check_) return;
    next_stack_check_ = steps + chores_ + steps_between_stack_checks;
    std::uint64_t bytes = 0;
    for (const auto& entry : threads) bytes += stack_bytes(entry.second);
    check_stack_bytes(bytes);
  }

 private:
  static constexpr std::uint64_t steps_between_stack_checks = 1U << 20U;

  static std::uint64_t stack_bytes(const Task& task);
  void check_stack_bytes(std::uint64_t bytes) const;

  const Scenario* scenario_;
  std::uint64_t chores_ = 0;
  std::uint64_t effort_at_sample_ = 0;
  std::uint64_t starts_since_sample_ = 0;  // by their cost in steps
  std::uint64_t next_stack_check_ = 0;
};

}  // namespace lbrsim::sim

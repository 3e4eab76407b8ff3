#include "sim/machine/counters.hpp"

#include <algorithm>
#include <utility>

namespace lbrsim::sim {

Counters::Counters(const Scenario& scenario, Recorder& recorder, Watchdog& watchdog,
                   const Interpreter& interpreter, bool is_traced)
    : scenario_(scenario),
      sampling_(recorder.driver().sampling()),
      recorder_(recorder),
      watchdog_(watchdog),
      interpreter_(interpreter),
      has_anchors_(sampling_.anchor_every != 0 && !is_traced),
      timing_(scenario.seed, "sampling"),
      anchor_timing_(scenario.seed, "anchors") {}

void Counters::start(Core& core) {
  start_period(core);
  if (has_anchors_) core.until_anchor = sampling_.draw_anchor_period(anchor_timing_);
}

void Counters::start_period(Core& core) {
  core.period = sampling_.period == 0 ? forever : sampling_.draw_period(timing_);
  core.until_sample = sampling_.counts_branches ? forever : core.period;
  core.until_branch = sampling_.counts_branches ? core.period : forever;
}

std::uint64_t Counters::begin_stretch(Thread& thread, Core& core) {
  // An overflow that the last thread has left behind comes first.
  if (core.until_sample == 0 || core.until_anchor == 0) return 0;
  if (const auto period = std::exchange(thread.armed_period, std::nullopt)) {
    pending_ = Pending{*period, sampling_.draw_skid(timing_)};
    recorder_.note_before(thread, before_);
    return 1;
  }
  if (samples_next_branch(core)) {
    // Any instruction may be that branch, except amid straight work.
    drain(thread, core);
    recorder_.note_before(thread, before_);
    return std::max<std::uint64_t>(thread.running.registers.work_left, 2) - 1;
  }
  return std::min(
      {core.until_sample, core.until_anchor, pending_ ? pending_->until_interrupt : forever});
}

std::uint64_t Counters::branch_budget(const Core& core) const {
  return core.until_branch - (sampling_.pebs_timing && core.until_branch > 1 ? 1 : 0);
}

// A system call takes two branches at once, and so can overdraw the budget.
void Counters::count_branches(Core& core, std::uint64_t branches) {
  core.until_branch -= std::min(branches, branch_budget(core));
  if (core.until_branch > 0) return;
  if (sampling_.pebs_timing) {
    pending_ = Pending{core.period, sampling_.draw_skid(timing_)};
    start_period(core);
  } else {
    core.until_branch = forever;
    core.until_sample = 0;
  }
}

void Counters::end_stretch(Thread& thread, Core& core, const Interpreter::Outcome& stretch) {
  const std::uint64_t executed = stretch.instructions;
  core.until_sample -= executed;
  core.until_anchor -= executed;
  if (sampling_.counts_branches) count_branches(core, stretch.branches);
  if (!pending_) return;
  if (!std::exchange(pending_->has_retired, true)) recorder_.note_after(thread, after_);
  pending_->until_interrupt -= executed;
  // An interrupt cannot outlast the system call that would end the thread or its program.
  if (pending_->until_interrupt == 0 || stretch.trap != nullptr) drain(thread, core);
}

void Counters::drain(Thread& thread, Core& core) {
  if (const auto pending = std::exchange(pending_, std::nullopt))
    take_sample(thread, core, &before_, &after_, pending->period);
}

void Counters::handle_overflows(Thread& thread, Core& core) {
  if (core.until_sample == 0) handle_counter(thread, core);
  if (core.until_anchor > 0 || is_done()) return;
  recorder_.note_anchor(thread, core.now());
  core.clock += interrupt_cycles;
  core.until_anchor = sampling_.draw_anchor_period(anchor_timing_);
}

void Counters::handle_counter(Thread& thread, Core& core) {
  if (sampling_.pebs_timing) {
    // PEBS reloads the counter by itself, so the skid is no part of the period.
    drain(thread, core);
    thread.armed_period = core.period;
    start_period(core);
    return;
  }
  if (!core.overflow) core.until_sample = sampling_.draw_skid(timing_);
  if (core.until_sample > 0) {
    recorder_.note_before(thread, core.overflow.emplace());
    return;
  }
  interrupt(thread, core);
}

void Counters::end_skid(Thread& thread, Core& core) {
  if (core.overflow) interrupt(thread, core);
}

void Counters::interrupt(Thread& thread, Core& core) {
  take_sample(thread, core, core.overflow ? &*core.overflow : nullptr, nullptr, core.period);
  core.overflow.reset();
  start_period(core);
}

void Counters::sample_now(Thread& thread, Core& core) {
  if (sampling_.pebs_timing) {
    thread.armed_period = 1;
  } else {
    take_sample(thread, core, nullptr, nullptr, 1);
  }
}

void Counters::take_sample(Thread& thread, Core& core, const Recorder::Snapshot* before,
                           const Recorder::Snapshot* after, std::uint64_t period) {
  if (is_done()) return;
  thread.resume_trace();
  recorder_.note_sample(thread, before, after, core.now(), period);
  core.clock += interrupt_cycles;
  watchdog_.note_sample(interpreter_.steps());
}

}  // namespace lbrsim::sim

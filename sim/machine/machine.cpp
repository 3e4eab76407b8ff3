#include "sim/machine/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/text/text.hpp"
#include "sim/machine/counters.hpp"
#include "sim/machine/recorder.hpp"
#include "sim/machine/threads.hpp"
#include "sim/machine/watchdog.hpp"

namespace lbrsim::sim {
namespace {

/// The longest that the machine goes without a look at its limits and its progress.
constexpr std::uint64_t max_run_instructions = 1U << 22U;

/// The scheduler. Cores run one slice each, in turn, from the same instant.
class Machine {
 public:
  Machine(const Scenario& scenario, const std::string& folder, const Progress& progress,
          RunObserver* observer, const TraceRequest* trace)
      : scenario_(scenario),
        progress_(progress),
        programs_(compile(scenario)),
        cores_(std::max(scenario.machine.cores, scenario.cpu->hybrid ? 2U : 1U)),
        interpreter_(scenario, kernel_),
        recorder_(scenario, programs_, kernel_, static_cast<unsigned>(cores_.size()), folder,
                  observer, trace),
        events_(scenario.seed, "events"),
        counters_(scenario, recorder_, watchdog_, interpreter_, trace != nullptr) {
    for (std::uint32_t number = 0; number < cores_.size(); ++number) {
      cores_[number] = {.number = number, .top_slot = scenario.machine.first_slot};
      counters_.start(cores_[number]);
    }
  }

  SimulationSummary run() {
    threads_.start_first(programs_[0], cores_[0].now());
    const bool migrates = scenario_.machine.migrate || scenario_.cpu->hybrid;
    for (std::size_t round = 0; !is_done() && !ready_.empty(); ++round) {
      run_round(migrates ? round % cores_.size() : 0);
    }
    for (const auto& [serial, thread] : threads_.all()) thread.pause_trace();
    recorder_.commit(interpreter_);
    return {recorder_.sample_count(), interpreter_.calls_and_returns()};
  }

 private:
  bool is_done() const { return counters_.is_done(); }

  void run_round(std::size_t first_core) {
    std::vector<Thread*> preempted;
    for (std::size_t turn = 0; turn < cores_.size() && !ready_.empty(); ++turn) {
      Core& core = cores_[(first_core + turn) % cores_.size()];
      core.clock = round_start_;
      for (std::uint64_t slice = scenario_.machine.time_slice;
           slice > 0 && !ready_.empty() && !is_done();) {
        Thread& thread = *ready_.front();
        ready_.pop_front();
        if (run_thread(thread, core, slice)) preempted.push_back(&thread);
      }
    }
    ready_.insert(ready_.end(), preempted.begin(), preempted.end());
    round_start_ = std::ranges::max_element(cores_, {}, &Core::clock)->clock;
    recorder_.end_round();
    watchdog_.note_chores(cores_.size());
  }

  void switch_in(Thread& thread, Core& core) {
    core.clock = std::max(core.clock, thread.ready_time);
    const bool stayed = core.last_thread == thread.serial && thread.last_core == core.number;
    const bool restored = thread.last_core && recorder_.driver().saves_on_switch();
    if (!stayed) thread.pause_trace();
    recorder_.note_slice(thread, core.now());
    if (!stayed && !restored) {
      thread.lbr.reset(core.top_slot, core.clock);
      thread.log.restart(core.clock);
    }
    const LbrDriver& driver = recorder_.driver();
    if (restored && driver.sampling().ring_per_core_type &&
        driver.event_on(thread.last_core.value_or(0)) != driver.event_on(core.number))
      swap_rings(thread, core);
    core.last_thread = thread.serial;
    thread.last_core = core.number;
  }

  static void swap_rings(Thread& thread, const Core& core) {
    if (!thread.other_ring) {
      thread.other_ring = std::make_unique<Lbr>(thread.lbr);
      thread.other_ring->reset(core.top_slot, core.clock);
    }
    std::swap(thread.lbr, *thread.other_ring);
  }

  /// Returns true if the thread can run on.
  bool run_thread(Thread& thread, Core& core, std::uint64_t& slice) {
    switch_in(thread, core);
    while (slice > 0 && !is_done()) {
      std::uint64_t budget =
          std::min({slice, counters_.begin_stretch(thread, core), max_run_instructions});
      for (const std::uint64_t left : thread.until_timer) budget = std::min(budget, left);
      const Interpreter::Outcome stretch =
          interpreter_.run(thread, budget, counters_.branch_budget(core), core.clock);
      const auto [executed, trap, branches] = stretch;
      slice -= executed;
      core.top_slot = thread.lbr.top();
      for (std::uint64_t& left : thread.until_timer) left -= executed;
      watchdog_.note_chores(thread.until_timer.size());
      watch(thread, core);
      counters_.end_stretch(thread, core, stretch);
      // A thread that has just ended or blocked leaves its interrupt to the next.
      if (trap != nullptr && !carry_out(*trap, thread, core)) return false;
      if (!is_done()) counters_.handle_overflows(thread, core);
      deliver_timers(thread);
    }
    counters_.drain(thread, core);
    return true;
  }

  void deliver_timers(Thread& thread) {
    for (std::size_t number = 0; number < thread.until_timer.size(); ++number) {
      if (thread.until_timer[number] > 0) continue;
      const CompiledTimer& timer = thread.program->timers[number];
      thread.until_timer[number] = events_.draw(timer.every);
      if (thread.accepts_signal()) interpreter_.deliver_signal(thread, timer.handler);
    }
  }

  void watch(const Thread& thread, const Core& core) {
    if (thread.resumers.empty() &&
        stack_pointer_of(*thread.program, thread.running.registers) < thread.stack_limit) {
      scenario_.fail(
          thread.next_op().place,
          fmt::format("a thread's stack overflows its {} bytes here; raise 'thread_stack'",
                      with_separators(scenario_.machine.thread_stack)));
    }
    const std::uint64_t steps = interpreter_.steps();
    watchdog_.check(steps, core.clock);
    watchdog_.check_stacks(steps, threads_.all());
    constexpr std::uint64_t steps_between_reports = 1U << 14U;
    if (!progress_ || steps - steps_at_last_report_ < steps_between_reports) return;
    steps_at_last_report_ = steps;
    progress_(static_cast<double>(recorder_.sample_count()) /
              static_cast<double>(scenario_.samples));
  }

  /// Returns false if the thread has ended or has to wait.
  bool carry_out(const Op& op, Thread& thread, Core& core) {
    if (op.code == OpCode::sample) counters_.sample_now(thread, core);
    if (op.code == OpCode::exec) counters_.end_skid(thread, core);
    Registers& registers = thread.running.registers;
    ++registers.pc;
    switch (op.code) {
      case OpCode::spawn:
        for (auto left = events_.draw(op.amount); left > 0; --left)
          threads_.spawn(op, thread, core.now());
        return true;
      case OpCode::fork: threads_.fork(op, thread, core.now()); return true;
      case OpCode::exec:
        threads_.exec(thread, programs_[op.amount.low], op.place, core.now());
        return true;
      case OpCode::join:
        registers.flag = thread.parent == 0;  // tells _start whether to go round again
        core.clock = std::max(core.clock, thread.ready_time);
        thread.is_joining = thread.live_children > 0;
        return !thread.is_joining;
      case OpCode::exit: threads_.exit(thread, core.now()); return false;
      case OpCode::open_library:
      case OpCode::close_library: recorder_.note_library(thread, op, core.now()); return true;
      default: return true;
    }
  }

  const Scenario& scenario_;
  const Progress& progress_;
  const std::vector<Program> programs_;
  const Kernel kernel_;
  std::vector<Core> cores_;
  Interpreter interpreter_;
  Recorder recorder_;
  Random events_;
  Watchdog watchdog_{scenario_};
  Counters counters_;

  Threads threads_{scenario_, recorder_, watchdog_, events_};
  std::deque<Thread*>& ready_ = threads_.ready();
  std::uint64_t round_start_ = boot_time;
  std::uint64_t steps_at_last_report_ = 0;
};

void check_length(const Scenario& scenario) {
  const std::uint64_t per_sample = scenario.sampling.period + scenario.sampling.skid.high;
  if (per_sample > limits::instructions / std::max<std::uint64_t>(scenario.samples, 1)) {
    scenario.fail(
        {}, fmt::format("{} samples of {} instructions each exceed the limit of {} instructions",
                        with_separators(scenario.samples), with_separators(per_sample),
                        with_separators(limits::instructions)));
  }
}

}  // namespace

SimulationSummary simulate(const Scenario& scenario, const std::string& folder,
                           const Progress& progress, RunObserver* observer) {
  check_length(scenario);
  return Machine(scenario, folder, progress, observer, nullptr).run();
}

SimulationSummary simulate_trace(const Scenario& scenario, const TraceRequest& request,
                                 const std::string& folder, const Progress& progress) {
  check_length(scenario);
  return Machine(scenario, folder, progress, nullptr, &request).run();
}

}  // namespace lbrsim::sim

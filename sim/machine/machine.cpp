#include "sim/machine/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "perfdata/io/text.hpp"
#include "sim/machine/recorder.hpp"
#include "sim/machine/thread_ids.hpp"
#include "sim/machine/watchdog.hpp"

namespace lbrsim::sim {
namespace {

constexpr Address main_stack_top{0x7ffc'0000'0000};
constexpr Address first_thread_stack_top{0x7e00'0000'0000};
constexpr std::uint64_t thread_stack_bytes = std::uint64_t{1} << 28U;
/// The longest that the machine goes without a look at its limits and its progress.
constexpr std::uint64_t max_run_instructions = 1U << 22U;

struct Thread : Task {
  using Task::Task;

  std::uint64_t serial = 0;  // unlike its id, never used again
  std::uint64_t parent = 0;
  std::uint64_t live_children = 0;
  bool is_joining = false;
  /// Cores are simulated in turn, so one may be behind the moment this thread became ready.
  std::uint64_t ready_time = 0;
  std::optional<std::uint32_t> last_core;
};

struct Core {
  std::uint32_t number = 0;
  std::uint64_t clock = boot_time;
  std::uint64_t last_thread = 0;
  unsigned top_slot = 0;
  std::uint64_t period = 0;
  std::uint64_t until_sample = 0;
  /// Set while an interrupt is on its way.
  std::optional<Recorder::Snapshot> overflow;

  perfdata::Stamp now() const { return {.time = clock, .cpu = number}; }
};

/// The scheduler and the system calls. Cores run one slice each, in turn, from the same instant.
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
        timing_(scenario.seed, "sampling"),
        events_(scenario.seed, "events") {
    for (std::uint32_t number = 0; number < cores_.size(); ++number) {
      cores_[number] = {.number = number, .top_slot = scenario.machine.first_slot};
      start_period(cores_[number]);
    }
  }

  SimulationSummary run() {
    Thread& first = create_thread(nullptr, {}, cores_[0]);
    first.pid = first.tid;
    process_sizes_[first.pid] = 1;
    exec(first, programs_[0], cores_[0]);
    const bool migrates = scenario_.machine.migrate || scenario_.cpu->hybrid;
    for (std::size_t round = 0; !is_done() && !ready_.empty(); ++round) {
      run_round(migrates ? round % cores_.size() : 0);
    }
    for (const auto& [serial, thread] : threads_) thread.pause_trace();
    recorder_.commit();
    return {recorder_.sample_count(), interpreter_.calls_and_returns()};
  }

 private:
  bool is_done() const { return recorder_.sample_count() >= scenario_.samples; }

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
    if (!stayed && !restored) {
      thread.lbr.reset(core.top_slot, core.clock);
      thread.log.restart(core.clock);
    }
    core.last_thread = thread.serial;
    thread.last_core = core.number;
  }

  /// Returns true if the thread can run on.
  bool run_thread(Thread& thread, Core& core, std::uint64_t& slice) {
    switch_in(thread, core);
    while (slice > 0 && !is_done()) {
      std::uint64_t budget = std::min({slice, core.until_sample, max_run_instructions});
      for (const std::uint64_t left : thread.until_timer) budget = std::min(budget, left);
      const auto [executed, trap] = interpreter_.run(thread, budget, core.clock);
      slice -= executed;
      core.until_sample -= executed;
      core.top_slot = thread.lbr.top();
      for (std::uint64_t& left : thread.until_timer) left -= executed;
      watchdog_.note_chores(thread.until_timer.size());
      watch(core);
      // A thread that has just ended or blocked leaves its interrupt to the next.
      if (trap != nullptr && !carry_out(*trap, thread, core)) return false;
      if (core.until_sample == 0 && !is_done()) handle_counter(thread, core);
      deliver_timers(thread);
    }
    return true;
  }

  void start_period(Core& core) {
    core.period =
        scenario_.sampling.period == 0 ? forever : scenario_.sampling.draw_period(timing_);
    core.until_sample = core.period;
  }

  void handle_counter(Thread& thread, Core& core) {
    if (!core.overflow) core.until_sample = timing_.draw(scenario_.sampling.skid);
    if (core.until_sample > 0) {
      recorder_.note_overflow(thread, thread.where(kernel_), core.overflow.emplace());
      return;
    }
    take_sample(thread, core, core.overflow ? &*core.overflow : nullptr, core.period);
    core.overflow.reset();
    start_period(core);
  }

  void take_sample(Thread& thread, Core& core, const Recorder::Snapshot* overflow,
                   std::uint64_t period) {
    thread.resume_trace();
    recorder_.note_sample(thread, thread.where(kernel_), overflow, core.now(), period);
    core.clock += interrupt_cycles;
    watchdog_.note_sample(interpreter_.steps());
  }

  void deliver_timers(Thread& thread) {
    for (std::size_t number = 0; number < thread.until_timer.size(); ++number) {
      if (thread.until_timer[number] > 0) continue;
      const CompiledTimer& timer = thread.program->timers[number];
      thread.until_timer[number] = events_.draw(timer.every);
      if (thread.accepts_signal()) interpreter_.deliver_signal(thread, timer.handler);
    }
  }

  void watch(const Core& core) {
    const std::uint64_t steps = interpreter_.steps();
    watchdog_.check(steps, core.clock);
    watchdog_.check_stacks(steps, threads_);
    constexpr std::uint64_t steps_between_reports = 1U << 14U;
    if (!progress_ || steps - steps_at_last_report_ < steps_between_reports) return;
    steps_at_last_report_ = steps;
    progress_(static_cast<double>(recorder_.sample_count()) /
              static_cast<double>(scenario_.samples));
  }

  /// Returns false if the thread has ended or has to wait.
  bool carry_out(const Op& op, Thread& thread, Core& core) {
    if (op.code == OpCode::sample) take_sample(thread, core, nullptr, 1);
    Registers& registers = thread.running.registers;
    ++registers.pc;
    switch (op.code) {
      case OpCode::spawn:
        for (auto left = events_.draw(op.amount); left > 0; --left) spawn(op, thread, core);
        return true;
      case OpCode::fork: fork(op, thread, core); return true;
      case OpCode::exec:
        if (process_sizes_[thread.pid] > 1 || thread.tid != thread.pid) {
          scenario_.fail(op.place,
                         "only a process's first thread can 'exec', once the others have ended; "
                         "'join' them first");
        }
        exec(thread, programs_[op.amount.low], core);
        watchdog_.note_start(thread, op.place);
        return true;
      case OpCode::join:
        registers.flag = thread.parent == 0;  // tells _start whether to go round again
        core.clock = std::max(core.clock, thread.ready_time);
        thread.is_joining = thread.live_children > 0;
        return !thread.is_joining;
      case OpCode::exit: exit(thread, core); return false;
      default: return true;
    }
  }

  Thread& create_thread(Thread* parent, Place place, const Core& core) {
    if (threads_.size() >= limits::live_threads) {
      scenario_.fail(place, fmt::format("more than {} threads are alive; is a 'join' missing?",
                                        with_separators(limits::live_threads)));
    }
    const Lbr empty_ring(scenario_.cpu->depth, scenario_.sampling.mode, scenario_.machine.rules);
    Thread& thread = threads_.try_emplace(++threads_created_, empty_ring).first->second;
    thread.serial = threads_created_;
    const auto id = ids_.allocate(core.clock);
    if (!id)
      scenario_.fail(place, "every thread id is in use; raise 'thread_ids', or 'join' more often");
    thread.tid = *id;
    thread.ready_time = core.clock;
    if (parent != nullptr) {
      thread.parent = parent->serial;
      thread.program = parent->program;
      ++parent->live_children;
      start_timers(thread);
    }
    ready_.push_back(&thread);
    return thread;
  }

  void start_timers(Thread& thread) {
    thread.until_timer.clear();
    for (const CompiledTimer& timer : thread.program->timers) {
      thread.until_timer.push_back(events_.draw(timer.every));
    }
  }

  void spawn(const Op& op, Thread& parent, const Core& core) {
    Thread& child = create_thread(&parent, op.place, core);
    child.pid = parent.pid;
    ++process_sizes_[child.pid];
    child.stack_top =
        first_thread_stack_top - (child.tid % limits::live_threads) * thread_stack_bytes;
    child.running = {.registers = {.pc = child.program->thread_start, .frame = child.stack_top},
                     .entry = op.target};
    recorder_.note_fork(child, parent, core.now());
    watchdog_.note_start(child, op.place);
  }

  void fork(const Op& op, Thread& parent, const Core& core) {
    Thread& child = create_thread(&parent, op.place, core);
    child.pid = child.tid;
    process_sizes_[child.pid] = 1;
    child.stack_top = parent.stack_top;
    child.running = parent.running;
    child.resumers = parent.resumers;
    child.suspended = parent.suspended;
    child.running.registers.flag = false;
    parent.running.registers.flag = true;
    recorder_.note_fork(child, parent, core.now());
    watchdog_.note_start(child, op.place);
  }

  /// The ring is left as it is: Linux does not reset it on exec.
  void exec(Thread& thread, const Program& program, const Core& core) {
    thread.program = &program;
    thread.stack_top = main_stack_top;
    thread.running = {.registers = {.pc = program.process_start, .frame = thread.stack_top}};
    thread.resumers.clear();
    thread.suspended.clear();
    start_timers(thread);
    recorder_.note_exec(thread, core.now());
  }

  void exit(Thread& thread, const Core& core) {
    recorder_.note_exit(thread, core.now());
    // A process keeps its id for as long as any of its threads lives.
    if (thread.tid != thread.pid) ids_.release(thread.tid, core.clock);
    if (--process_sizes_[thread.pid] == 0) {
      process_sizes_.erase(thread.pid);
      ids_.release(thread.pid, core.clock);
    }
    if (const auto found = threads_.find(thread.parent); found != threads_.end()) {
      Thread& parent = found->second;
      parent.ready_time = std::max(parent.ready_time, core.clock);
      if (--parent.live_children == 0 && std::exchange(parent.is_joining, false))
        ready_.push_back(&parent);
    }
    threads_.erase(threads_.find(thread.serial));
  }

  const Scenario& scenario_;
  const Progress& progress_;
  const std::vector<Program> programs_;
  const Kernel kernel_;
  std::vector<Core> cores_;
  Interpreter interpreter_;
  Recorder recorder_;
  Random timing_;
  Random events_;
  Watchdog watchdog_{scenario_};

  std::map<std::uint64_t, Thread> threads_;  // by serial
  std::deque<Thread*> ready_;
  std::map<std::uint32_t, std::uint64_t> process_sizes_;
  ThreadIds ids_{scenario_.machine.thread_ids};
  std::uint64_t threads_created_ = 0;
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

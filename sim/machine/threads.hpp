#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "sim/machine/recorder.hpp"
#include "sim/machine/task.hpp"
#include "sim/machine/thread_ids.hpp"
#include "sim/machine/watchdog.hpp"

namespace lbrsim::sim {

struct Thread : Task {
  using Task::Task;

  std::uint64_t serial = 0;  // unlike its id, never used again
  std::uint64_t parent = 0;
  std::uint64_t live_children = 0;
  bool is_joining = false;
  /// Cores are simulated in turn, so one may be behind the moment this thread became ready.
  std::uint64_t ready_time = 0;
  std::optional<std::uint32_t> last_core;
  /// Under `ring_per_core_type`: the ring that is saved for the other type of core.
  std::unique_ptr<Lbr> other_ring;
  /// Under `pebs_timing`: its next instruction is to be sampled, for this period.
  std::optional<std::uint64_t> armed_period;
  /// Zero unless the scenario bounds the thread's stack.
  Address stack_limit{};
};

/// The model's threads from their start to their end: clone, fork, exec and exit. Each `now` gives
/// the time and the CPU.
class Threads {
 public:
  /// `events` draws the timers' periods.
  Threads(const Scenario& scenario, Recorder& recorder, Watchdog& watchdog, Random& events)
      : scenario_(scenario), recorder_(recorder), watchdog_(watchdog), events_(events) {}

  void start_first(const Program& program, perfdata::Stamp now);
  void spawn(const Op& op, Thread& parent, perfdata::Stamp now);
  void fork(const Op& op, Thread& parent, perfdata::Stamp now);
  void exec(Thread& thread, const Program& program, Place place, perfdata::Stamp now);
  /// The thread is gone afterwards. A parent that has waited for it may become ready.
  void exit(Thread& thread, perfdata::Stamp now);

  /// By serial.
  const std::map<std::uint64_t, Thread>& all() const { return threads_; }
  /// Those that wait for a core.
  std::deque<Thread*>& ready() { return ready_; }

 private:
  Thread& create(Thread* parent, Place place, perfdata::Stamp now);
  void load(Thread& thread, const Program& program, perfdata::Stamp now);
  void start_timers(Thread& thread);

  const Scenario& scenario_;
  Recorder& recorder_;
  Watchdog& watchdog_;
  Random& events_;
  std::map<std::uint64_t, Thread> threads_;
  std::deque<Thread*> ready_;
  std::map<std::uint32_t, std::uint64_t> process_sizes_;
  ThreadIds ids_{scenario_.machine.thread_ids};
  std::uint64_t threads_created_ = 0;
};

}  // namespace lbrsim::sim

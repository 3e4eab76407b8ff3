#pragma once

#include <optional>

#include "sim/machine/recorder.hpp"
#include "sim/machine/threads.hpp"

namespace lbrsim::sim {

struct Core {
  std::uint32_t number = 0;
  std::uint64_t clock = boot_time;
  std::uint64_t last_thread = 0;
  unsigned top_slot = 0;
  std::uint64_t period = 0;
  std::uint64_t until_sample = 0;
  std::uint64_t until_anchor = forever;
  /// Under a period of branches, which leaves `until_sample` to count the skid.
  std::uint64_t until_branch = forever;
  /// Set while an interrupt is on its way, unless the timing is that of PEBS.
  std::optional<Recorder::Snapshot> overflow;

  perfdata::Stamp now() const { return {.time = clock, .cpu = number}; }
};

/// The cores' performance counters: when a sample or an anchor is due, and its way from the
/// overflow to the interrupt.
class Counters {
 public:
  /// `is_traced` leaves out the anchors.
  Counters(const Scenario& scenario, Recorder& recorder, Watchdog& watchdog,
           const Interpreter& interpreter, bool is_traced);

  void start(Core& core);
  /// Whether the scenario has all its samples.
  bool is_done() const { return recorder_.sample_count() >= scenario_.samples; }

  /// Before each stretch that a thread runs. Returns the most instructions that it may have.
  std::uint64_t begin_stretch(Thread& thread, Core& core);
  /// The most taken branches that it may have.
  std::uint64_t branch_budget(const Core& core) const;
  /// After it, and before the machine carries out what the thread has stopped at.
  void end_stretch(Thread& thread, Core& core, const Interpreter::Outcome& stretch);
  /// Once that is done, if the thread runs on.
  void handle_overflows(Thread& thread, Core& core);
  /// For a `sample` step.
  void sample_now(Thread& thread, Core& core);
  /// The kernel takes a PEBS record before its thread leaves the core.
  void drain(Thread& thread, Core& core);
  /// No skid outlasts an exec, after which the sample's addresses would be another program's.
  void end_skid(Thread& thread, Core& core);

 private:
  /// A PEBS record that waits for its interrupt.
  struct Pending {
    std::uint64_t period = 0;
    std::uint64_t until_interrupt = 0;
    bool has_retired = false;
  };

  void start_period(Core& core);
  bool samples_next_branch(const Core& core) const {
    return sampling_.pebs_timing && core.until_branch == 1;
  }
  void count_branches(Core& core, std::uint64_t branches);
  void handle_counter(Thread& thread, Core& core);
  void interrupt(Thread& thread, Core& core);
  void take_sample(Thread& thread, Core& core, const Recorder::Snapshot* before,
                   const Recorder::Snapshot* after, std::uint64_t period);

  const Scenario& scenario_;
  const Sampling& sampling_;
  Recorder& recorder_;
  Watchdog& watchdog_;
  const Interpreter& interpreter_;
  bool has_anchors_;
  Random timing_;
  Random anchor_timing_;
  std::optional<Pending> pending_;
  Recorder::Snapshot before_;
  Recorder::Snapshot after_;
};

}  // namespace lbrsim::sim

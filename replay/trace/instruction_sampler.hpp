#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

/// Samples a trace every so many instructions, by walking the code between its branches.
class InstructionSampler {
 public:
  using DrawPeriod = std::function<std::uint64_t()>;
  using TakeSample = std::function<void(const TracePoint& ip, std::uint64_t period)>;

  explicit InstructionSampler(DrawPeriod draw_period) : draw_period_(std::move(draw_period)) {}

  /// Takes the samples up to the event's branch, that included. So give an event here before
  /// anything that its branch changes.
  void run_up_to(const TraceEvent& event, const TakeSample& take);

 private:
  struct Counter {
    std::uint64_t period = 0;
    std::uint64_t counted = 0;
  };

  DrawPeriod draw_period_;
  absl::flat_hash_map<std::uint32_t, Address> positions_;  // by thread id; 0 while not known
  /// By CPU if the trace follows CPUs, as in perf; and else by thread id.
  absl::flat_hash_map<std::uint32_t, Counter> counters_;
};

}  // namespace lbrsim::replay

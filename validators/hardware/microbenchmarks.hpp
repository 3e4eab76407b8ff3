#pragma once

#include <span>
#include <string>
#include <vector>

#include "perfdata/live/event_plan.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/lbr.hpp"

namespace lbrsim::validators {

/// One of the programs in sim/hardware/microbenchmarks, and how it is recorded.
struct Microbenchmark {
  std::string_view name;
  sim::LbrMode mode = sim::LbrMode::call_stack;
  bool keep_flags = false;

  /// `turns` is the length of a spin.
  std::vector<std::string> command(std::uint64_t turns) const;
  /// These write a case folder with truth, and return warnings.
  std::vector<std::string> record(const std::string& folder) const;
  std::vector<std::string> trace(const sim::CpuModel& cpu, const sim::LbrRules& rules,
                                 const std::string& folder) const;
};

std::span<const Microbenchmark> microbenchmarks();

/// What one way of sampling costs the sampled program.
struct Overhead {
  std::uint64_t samples = 0;
  double cpu_seconds = 0;
  /// Of the same work, not sampled.
  double plain_cpu_seconds = 0;
};

/// Runs the recursion benchmark, whose ring is nearly always full, with and without sampling. Takes
/// the fastest of several runs of each.
Overhead measure_overhead(const perfdata::EventRequest& request, std::uint64_t turns);

}  // namespace lbrsim::validators

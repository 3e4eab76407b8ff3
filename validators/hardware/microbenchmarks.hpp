#pragma once

#include <span>
#include <string>
#include <vector>

#include "perfdata/live/recording.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/lbr.hpp"

namespace lbrsim::validators {

/// How the emulator times a precise sample.
struct PreciseTiming {
  /// Otherwise the whole sample shows the moment before its instruction, as no hardware does.
  bool is_as_pebs = true;
  bool late_stack_pointer = false;
};

/// One of the programs in sim/hardware/microbenchmarks, and how it is recorded.
struct Microbenchmark {
  std::string_view name;
  sim::LbrMode mode = sim::LbrMode::call_stack;
  bool keep_flags = false;
  /// With the stack pointer, and on hardware without truth.
  bool is_precise = false;

  std::string case_in(const std::string& folder) const { return folder + "/" + std::string(name); }
  bool has_case_in(const std::string& folder) const;
  /// `turns` is the length of a spin.
  std::vector<std::string> command(std::uint64_t turns) const;
  /// How it is recorded on hardware, pinned to `cpus`.
  perfdata::RecordSettings recording_on(const std::vector<int>& cpus) const;
  /// These write a case folder, and return warnings.
  std::vector<std::string> record(const std::vector<int>& cpus, const std::string& folder) const;
  std::vector<std::string> trace(const sim::CpuModel& cpu, const sim::LbrRules& rules,
                                 const std::string& folder, PreciseTiming timing = {}) const;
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
/// the fastest of several runs of each. If there are `cpus`, both are pinned to them.
Overhead measure_overhead(const perfdata::EventRequest& request, std::uint64_t turns,
                          const std::vector<int>& cpus = {});

}  // namespace lbrsim::validators

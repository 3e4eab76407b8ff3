#pragma once

#include <cstdint>

#include "sim/cpu/lbr.hpp"
#include "sim/random.hpp"

namespace lbrsim::sim {

/// How a run is recorded: the counterpart of the options of `perf record`.
struct Sampling {
  LbrMode mode = LbrMode::call_stack;
  /// Instructions between samples; 0 leaves sampling to the scenario's `sample` steps.
  std::uint64_t period = 10'000;
  /// How far a period may stray, as a share of itself. Without it a loop can beat with the period.
  double jitter = 0.1;
  /// Instructions between the counter's overflow and the interrupt.
  Range skid;
  bool precise = true;
  /// Records flags and cycles in call-stack mode too, by leaving out NO_FLAGS and NO_CYCLES.
  bool keep_flags = false;
  bool branch_types = false;
  bool stack_pointer = false;
  bool kernel = true;
  /// Follows CPUs instead of tasks, as `perf record -a` does.
  bool system_wide = false;
  Chance lost;
  // What older kernels and other ways of recording leave out.
  bool hw_index = true;
  bool capabilities = true;
  bool pipe = false;

  std::uint64_t draw_period(Random& random) const {
    const auto spread = static_cast<std::uint64_t>(static_cast<double>(period) * jitter);
    return std::max<std::uint64_t>(1, random.draw({period - spread, period + spread}));
  }
};

}  // namespace lbrsim::sim

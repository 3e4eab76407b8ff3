#pragma once

#include <cstdint>
#include <string>

#include "perfdata/io/progress.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::sim {

struct SimulationSummary {
  /// Fewer than the scenario asks for if its program exits first.
  std::uint64_t samples = 0;
  std::uint64_t calls_and_returns = 0;
};

/// Runs a scenario on the CPU model, and writes the case folder.
SimulationSummary simulate(const Scenario& scenario, const std::string& folder,
                           const Progress& progress = {});

}  // namespace lbrsim::sim

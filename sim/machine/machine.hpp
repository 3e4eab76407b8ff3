#pragma once

#include <cstdint>
#include <string>

#include "perfdata/io/progress.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::sim {

struct TraceRequest;

struct SimulationSummary {
  /// Fewer than the scenario asks for if its program exits first.
  std::uint64_t samples = 0;
  std::uint64_t calls_and_returns = 0;
};

/// Runs a scenario on the CPU model, and writes the case folder. With `trace`, the capture holds
/// every branch and no sample; the samples are then only the moments whose truth is kept.
SimulationSummary simulate(const Scenario& scenario, const std::string& folder,
                           const Progress& progress = {}, const TraceRequest* trace = nullptr);

}  // namespace lbrsim::sim

#pragma once

#include <cstdint>
#include <string>

#include "base/progress.hpp"
#include "sim/case/run_observer.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::sim {

struct TraceRequest;

struct SimulationSummary {
  /// Fewer than the scenario asks for if its program exits first.
  std::uint64_t samples = 0;
  std::uint64_t calls_and_returns = 0;
};

/// Runs a scenario on the CPU model, and writes the case folder. With an `observer`, the records go
/// there instead and no case is kept.
SimulationSummary simulate(const Scenario& scenario, const std::string& folder,
                           const Progress& progress = {}, RunObserver* observer = nullptr);

/// The same, but the capture holds every branch and no sample. The scenario's samples are then only
/// the moments whose truth is kept.
SimulationSummary simulate_trace(const Scenario& scenario, const TraceRequest& request,
                                 const std::string& folder, const Progress& progress = {});

}  // namespace lbrsim::sim

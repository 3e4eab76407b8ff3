#pragma once

#include "replay/live/source/sources.hpp"

namespace lbrsim::sim {
struct Scenario;
}  // namespace lbrsim::sim

namespace lbrsim::validators {

/// Runs the model, and counts `samples_per_second` samples as a second. If `is_paced`, it keeps
/// that rate in real time and, like a machine, does not wait for the view. Each sample's attachment
/// is for a LiveAccuracy.
std::unique_ptr<replay::LiveSource> scenario_source(const sim::Scenario& scenario,
                                                    std::uint64_t samples_per_second,
                                                    bool is_paced);

}  // namespace lbrsim::validators

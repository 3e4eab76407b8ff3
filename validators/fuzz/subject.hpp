#pragma once

#include <optional>

#include "validators/gate/examiner.hpp"

namespace lbrsim::validators {

/// Simulates the scenario, and gives the subject's faults on it; the first is the one that counts.
/// Another tool must be no worse than the ring alone. Our own stitchers drop entries on purpose, so
/// their only fault is to make a sample wrong.
Trial try_scenario(Examiner& examiner, const sim::Scenario& scenario, const Progress& heartbeat,
                   Examiner::Patience patience = Examiner::Patience::full);

}  // namespace lbrsim::validators

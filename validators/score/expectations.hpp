#pragma once

#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// Throws an InputError if an expectation names a subject or a figure that does not exist, so that
/// a slip is found before the run.
void validate_expectations(const sim::Scenario& scenario);

/// One line for each expectation that does not hold. Scores in `known` are used again, and any
/// others that are needed are made; `known` must come from the resolver's default settings.
std::vector<std::string> failed_expectations(const sim::Scenario& scenario, const Case& scored,
                                             std::vector<Score> known);

}  // namespace lbrsim::validators

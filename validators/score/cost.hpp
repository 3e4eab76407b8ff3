#pragma once

#include <functional>

#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// Runs `job` in a child process, so that nothing else counts towards its CPU time, and so that its
/// peak memory can be told from what this process already holds.
Cost measure_cost(const std::function<void()>& job);

}  // namespace lbrsim::validators

#pragma once

#include <span>

#include "sim/case/truth.hpp"
#include "sim/cpu/lbr.hpp"

namespace lbrsim::sim {

/// The loops among a real program's newest branches, which are given oldest first and with their
/// types. The history has no cycles or mispredictions.
///
/// Unlike a loop filter, this does not look for what repeats. A loop is the code from the target of
/// a backward jump up to that jump, and a stay in it lasts while one activation of the function
/// remains there or in its callees. So recursion is no loop, and neither are two calls in a row.
/// As in the model, the stays that count are the innermost ones that ran at least twice, along the
/// same path each time.
TrueHistory history_of(std::span<const TakenBranch> branches);

}  // namespace lbrsim::sim

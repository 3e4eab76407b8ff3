#pragma once

#include <bitset>

#include "validators/gate/fault.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {

using FaultSet = std::bitset<fault_count>;

/// The ways in which an answer is worse than `ring`, whose grade is `of_ring`. A fault that
/// the ring has too is none.
FaultSet faults_beside_ring(const AnsweredSample& answered, const replay::CallStack& ring,
                            const Grade& of_ring);

}  // namespace lbrsim::validators

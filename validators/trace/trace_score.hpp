#pragma once

#include "validators/score/case.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// Scores perf 6.1's thread stack and our own, at the moments whose truth the case has.
/// That truth counts branches in place of time.
Results score_thread_stacks(const Case& scored, const Progress& progress = {});

}  // namespace lbrsim::validators

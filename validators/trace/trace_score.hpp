#pragma once

#include "validators/score/case.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// Whether the case's capture is a branch trace, whose truth counts branches in place of time.
bool is_trace_case(const Case& scored);

/// Throws an InputError if it is.
void require_samples(const Case& scored);

/// Scores perf 6.1's thread stack and our own, at the moments whose truth the case has.
Results score_thread_stacks(const Case& scored, const Progress& progress = {});

}  // namespace lbrsim::validators

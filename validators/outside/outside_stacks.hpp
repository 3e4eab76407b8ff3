#pragma once

#include "base/files/input_file.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// Scores another tool's stacks. `perf script` text and JSON Lines are joined with the case's
/// samples on thread and time, and a sample that the tool left out counts as empty. Folded stacks
/// give only the scores that need no join, and are refused if there is an observer.
Score score_outside_stacks(const Case& scored, InputFile stacks, const Progress& progress = {},
                           const AnswerObserver& observe = {}, Detail detail = Detail::figures);

}  // namespace lbrsim::validators

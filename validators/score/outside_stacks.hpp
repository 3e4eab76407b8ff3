#pragma once

#include "perfdata/io/input_file.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// Scores another tool's stacks, given as `perf script` text or JSON Lines. They are joined with
/// the case's samples on thread and time; a sample that the tool left out counts as empty.
Score score_outside_stacks(const Case& scored, InputFile stacks, const Progress& progress = {});

}  // namespace lbrsim::validators

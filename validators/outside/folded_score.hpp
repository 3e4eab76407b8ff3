#pragma once

#include "base/files/line_reader.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// Compares folded stacks with the truth by their functions' names. Their counts may be samples or
/// periods. The result is not joined, so it has only the profile's error, and the samples that the
/// total lacks or has too many.
Score score_folded_stacks(const Case& scored, LineReader& lines, const Progress& progress);

}  // namespace lbrsim::validators

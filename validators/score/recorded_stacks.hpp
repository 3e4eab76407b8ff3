#pragma once

#include <optional>

#include "validators/score/case.hpp"

// Scores for the stacks that a capture holds with no ring: frame-pointer chains and stack copies.

namespace lbrsim::validators {

/// Unwinds the anchors, which every other score leaves out.
Score score_anchors(const Case& scored);

/// "fp" or "dwarf", if that is what the case's samples have in place of LBR call stacks.
std::optional<Score> score_recorded_stacks(const Case& scored, const Progress& progress = {},
                                           Detail detail = Detail::figures);

}  // namespace lbrsim::validators

#pragma once

#include <optional>

#include "validators/score/case.hpp"

// Scores for the stacks that a capture holds with no ring: frame-pointer chains and stack copies.

namespace lbrsim::validators {

/// Unwinds the anchors, which every other score leaves out.
Score score_anchors(const Case& scored);

/// Whether the case's samples have chains or copies in place of LBR call stacks.
bool has_recorded_stacks(const Case& scored);

/// "fp" or "dwarf", if it has.
std::optional<Score> score_recorded_stacks(const Case& scored, const Progress& progress = {},
                                           Detail detail = Detail::figures);

}  // namespace lbrsim::validators

#pragma once

#include "cli/common/scoring.hpp"

namespace lbrsim::cli {

/// Like `Scoring::score`, but a case from a real machine may have frame-pointer callchains in place
/// of LBR call stacks, and those are then what is scored.
validators::Results score_stacks(const Scoring& scoring, const validators::Case& scored);

}  // namespace lbrsim::cli

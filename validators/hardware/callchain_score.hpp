#pragma once

#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// Scores the kernel's frame-pointer callchains. They hold return addresses, each of which matches
/// the call that ends there.
Score score_callchains(const Case& scored, const Progress& progress = {},
                       Detail detail = Detail::figures);

}  // namespace lbrsim::validators

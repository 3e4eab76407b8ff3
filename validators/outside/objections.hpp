#pragma once

#include <string>
#include <vector>

#include "validators/score/scorer.hpp"

namespace lbrsim::validators {

/// A sentence for each fault of a scored answer that its calls beside the true ones do not show.
std::vector<std::string> objections_to(const AnsweredSample& answered);

}  // namespace lbrsim::validators

#pragma once

#include <string>

#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// Each score's flame graph beside the truth; empty if no score has one. The page needs the
/// viewer's script. `case_number` is unique within it.
std::string flames_figure(const Results& results, std::size_t case_number);

}  // namespace lbrsim::validators

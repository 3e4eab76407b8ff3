#pragma once

#include <string_view>

#include "validators/hardware/observations.hpp"

// Why a recording cannot show a rule; each is empty if it can.

namespace lbrsim::validators {

std::string_view without_depth(const Observations& all);
std::string_view without_model(const Observations& all);
std::string_view without_index(const Observations& all);
std::string_view without_cycles(const Observations& all);
std::string_view without_precision(const Observations& all);

}  // namespace lbrsim::validators

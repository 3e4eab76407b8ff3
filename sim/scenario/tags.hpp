#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace lbrsim::sim {

/// The tags that a scenario can get from what it does, such as "pipe" or "threads".
std::span<const std::string_view> derived_tag_names();

/// Those that it has earned, and those of its own `tags`, in alphabetical order.
std::vector<std::string> tags_of(const Scenario& scenario);

}  // namespace lbrsim::sim

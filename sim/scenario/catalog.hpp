#pragma once

#include <string>
#include <vector>

// The scenarios that come with lbrsim.

namespace lbrsim::sim {

/// In alphabetical order.
std::vector<std::string> shipped_scenario_names();
/// Throws an InputError that suggests the nearest name.
std::string shipped_scenario_path(const std::string& name);

/// The file that a user means by `word`: that file if it exists, and otherwise the shipped scenario
/// of that name. A word with a slash or a dot is never a name.
std::string find_scenario(const std::string& word);

}  // namespace lbrsim::sim

#pragma once

#include <span>
#include <string>

#include "cli/reference/usage.hpp"

// Each is in the file of its name.

namespace lbrsim::cli {

std::string man_page(std::span<const CommandUsage> commands);
std::string bash_completion(std::span<const CommandUsage> commands);
std::string zsh_completion(std::span<const CommandUsage> commands);
std::string fish_completion(std::span<const CommandUsage> commands);

}  // namespace lbrsim::cli

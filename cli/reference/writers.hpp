#pragma once

#include <span>
#include <string>

#include "cli/common/usage.hpp"

namespace lbrsim::cli {

// What --help prints.
std::string program_help(std::span<const CommandUsage> commands);
std::string command_help(const CommandUsage& command);

// Each of these is in the file of its name.
std::string man_page(std::span<const CommandUsage> commands);
std::string bash_completion(std::span<const CommandUsage> commands);
std::string zsh_completion(std::span<const CommandUsage> commands);
std::string fish_completion(std::span<const CommandUsage> commands);

}  // namespace lbrsim::cli

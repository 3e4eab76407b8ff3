#pragma once

#include <span>

#include "cli/common/usage.hpp"

namespace lbrsim::cli {

/// Parses the command line, and runs the command that it names. Only this knows of CLI11, whose
/// header is heavy.
ExitCode dispatch(std::span<const CommandUsage> commands, std::span<char*> words);

}  // namespace lbrsim::cli

#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/common/arguments.hpp"

// What the commands declare, as data. The man page and the completions are made from it.

namespace lbrsim::cli {

struct OptionUsage {
  /// With their dashes, the short one first.
  std::vector<std::string> names;
  /// As in the help: "FILE", "text|jsonl" or "[WORD,...]". Empty for a flag.
  std::string value;
  std::string help;

  bool needs_value() const { return !value.empty() && !value.starts_with('['); }
};

struct OperandUsage {
  std::string name;
  std::string help;
  bool is_required = false;
  bool repeats = false;
  /// Another program's command line, after "--".
  bool is_command = false;
};

struct CommandUsage {
  std::string name;
  std::string summary;
  std::string footer;
  std::vector<OptionUsage> options;
  std::vector<OperandUsage> operands;
};

std::vector<CommandUsage> usage_of(std::span<const Command> commands);

}  // namespace lbrsim::cli

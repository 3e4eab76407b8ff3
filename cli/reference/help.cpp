#include <fmt/format.h>

#include <sstream>

#include "base/text/text.hpp"
#include "cli/reference/writers.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::size_t help_columns = 100;

/// `about` starts at column `indent`; on the next line, if `name` reaches that far.
std::string help_entry(const std::string& name, const std::string& about, std::size_t indent) {
  const std::string lead = "  " + name;
  const bool fits = lead.size() + 2 <= indent;
  const std::string line = fmt::format("{:{}}{}", fits ? lead : "", indent, about);
  return fmt::format("{}{}\n", fits ? "" : lead + "\n",
                     fmt::join(wrapped_lines(line, help_columns, indent), "\n"));
}

}  // namespace

std::string program_help(std::span<const CommandUsage> commands) {
  constexpr std::size_t indent = 14;
  std::string text =
      "Simulate, replay and score Last Branch Record call stacks.\n\nUsage: lbrsim COMMAND "
      "[OPTION]...\n\n";
  for (const CommandUsage& command : commands)
    text += help_entry(command.name, command.summary, indent);
  return text +
         "\n'lbrsim COMMAND --help' lists a command's options, and 'lbrsim --version' gives the "
         "release.\n"
         "Exit codes: 0 success, 1 a check failed, 2 bad input, 77 hardware or tool absent.\n";
}

std::string command_help(const CommandUsage& command) {
  constexpr std::size_t indent = 32;
  std::string text = fmt::format("{}.\n\nUsage: lbrsim {}{}", command.summary, command.name,
                                 command.options.empty() ? "" : " [OPTION]...");
  if (const auto& operand = command.operand) {
    const std::string word = (operand->is_command() ? "-- " : "") + operand->name;
    text += fmt::format(" {}{}\n\n{}", operand->is_required ? word : "[" + word + "]",
                        operand->repeats ? "..." : "",
                        help_entry(operand->name, operand->help, indent));
  } else {
    text += "\n\n";
  }
  for (const OptionUsage& option : command.options) {
    const std::string name = fmt::format("{} {}", fmt::join(option.names, ", "), option.value);
    text += help_entry(std::string(trimmed(name)), option.help, indent);
  }
  text += help_entry("-h, --help", "Print this", indent);
  if (command.footer.empty()) return text;
  std::istringstream footer("\n" + command.footer);
  for (std::string line; std::getline(footer, line);)
    text += fmt::format("{}\n", fmt::join(wrapped_lines(line, help_columns, 2), "\n"));
  return text;
}

}  // namespace lbrsim::cli

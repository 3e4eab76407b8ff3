#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text/text.hpp"
#include "cli/reference/writers.hpp"

namespace lbrsim::cli {
namespace {

/// For the inside of a specification of _arguments.
std::string zsh_escaped(std::string_view text) {
  return absl::StrReplaceAll(
      std::string(text), {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}, {"\n", " "}});
}

std::string zsh_action(const Candidates& candidates) {
  switch (candidates.kind) {
    using enum Candidates::Kind;
    case word: return fmt::format("({})", fmt::join(candidates.words, " "));
    case word_list: return fmt::format("_sequence compadd - {}", fmt::join(candidates.words, " "));
    case file: return "_files";
    case folder: return "_files -/";
    case scenario_name: return "_lbrsim_names";
    case scenario_name_or_file: return "_lbrsim_scenarios";
    case command: return "_lbrsim_command";
    case nothing: break;
  }
  return " ";
}

std::string zsh_case(const CommandUsage& command) {
  std::string text = fmt::format("    {}) _arguments '--help[Print the help]'", command.name);
  const auto add = [&](const std::string& specification) {
    text += " \\\n      " + shell_word(specification);
  };
  for (const OptionUsage& option : command.options) {
    for (const std::string& name : option.names) {
      const std::string help = zsh_escaped(option.help);
      if (!option.needs_value()) {
        add(fmt::format("*{}[{}]", name, help));
        continue;
      }
      add(fmt::format("*{}{}[{}]:{}:{}", name, name.starts_with("--") ? '=' : '+', help,
                      zsh_escaped(option.value), zsh_action(option.candidates)));
    }
  }
  if (const auto& operand = command.operand) {
    const std::string action = zsh_action(operand->candidates);
    if (operand->is_command()) {
      add(fmt::format("--[{}]:*::{}:{}", zsh_escaped(operand->help), operand->name, action));
    } else {
      add(fmt::format("{}:{}:{}", operand->repeats ? "*" : "", operand->name, action));
    }
  }
  return text + " ;;\n";
}

}  // namespace

std::string zsh_completion(std::span<const CommandUsage> commands) {
  std::string summaries;
  std::string cases;
  for (const CommandUsage& command : commands) {
    summaries += fmt::format("    {}\n", shell_word(command.name + ":" + command.summary));
    cases += zsh_case(command);
  }
  return fmt::format(R"sh(#compdef lbrsim
# Made by 'lbrsim completion zsh'.

_lbrsim_names() {{ compadd -- ${{(f)"$(${{~program}} scenarios --names 2>/dev/null)"}} }}
_lbrsim_scenarios() {{ _alternative 'names:name:_lbrsim_names' 'files:file:_files -g "*.yaml"' }}
_lbrsim_command() {{ _normal }}

_lbrsim() {{
  local program=$words[1]
  local -a summaries=(
{}  )
  if ((CURRENT == 2)); then
    _describe command summaries
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}

if [[ $funcstack[1] == _lbrsim ]]; then _lbrsim "$@"; else compdef _lbrsim lbrsim; fi
)sh",
                     summaries, cases);
}

}  // namespace lbrsim::cli

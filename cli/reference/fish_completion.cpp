#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "cli/reference/writers.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::string_view fish_head = R"sh(# Made by 'lbrsim completion fish'.

function __lbrsim_is --argument-names name
    set -l words (commandline -opc)
    test "$words[2]" = $name
end

function __lbrsim_names
    set -l words (commandline -opc)
    $words[1] scenarios --names 2>/dev/null
end

function __lbrsim_list
    set -l done (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$done"$argv
end

function __lbrsim_command
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

complete -c lbrsim -f
complete -c lbrsim -l help -d 'Print the help'
complete -c lbrsim -n __fish_use_subcommand -l version -d 'Print the version'
)sh";

std::string fish_quoted(std::string_view text) {
  return "'" + absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"'", "\\'"}, {"\n", " "}}) +
         "'";
}

std::string fish_offer(const Candidates& candidates) {
  switch (candidates.kind) {
    using enum Candidates::Kind;
    case word: return fmt::format("-f -a '{}'", fmt::join(candidates.words, " "));
    case word_list:
      return fmt::format("-f -a '(__lbrsim_list {})'", fmt::join(candidates.words, " "));
    case file: return "-F";
    case folder: return "-f -a '(__fish_complete_directories)'";
    case scenario_name: return "-f -a '(__lbrsim_names)'";
    case scenario_name_or_file: return "-F -a '(__lbrsim_names)'";
    case command: return "-f -a '(__lbrsim_command)'";
    case nothing: break;
  }
  return "-f";
}

}  // namespace

std::string fish_completion(std::span<const CommandUsage> commands) {
  std::string text(fish_head);
  for (const CommandUsage& command : commands) {
    text += fmt::format("\ncomplete -c lbrsim -n __fish_use_subcommand -a {} -d {}\n", command.name,
                        fish_quoted(command.summary));
    const std::string start = fmt::format("complete -c lbrsim -n '__lbrsim_is {}'", command.name);
    if (command.operand)
      text += fmt::format("{} {}\n", start, fish_offer(command.operand->candidates));
    for (const OptionUsage& option : command.options) {
      text += start;
      for (const std::string& name : option.names)
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (option.needs_value()) text += " -r " + fish_offer(option.candidates);
      text += fmt::format(" -d {}\n", fish_quoted(option.help));
    }
  }
  return text;
}

}  // namespace lbrsim::cli

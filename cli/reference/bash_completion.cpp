#include <fmt/format.h>

#include "cli/reference/writers.hpp"

namespace lbrsim::cli {
namespace {

// It works without the package bash-completion, and uses it only for a command after "--".
constexpr std::string_view bash_functions = R"sh(
# Adds what compgen finds for the current word.
_lbrsim_add() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "${current##"$done_part"}")
}

# _lbrsim_offer KIND WORD...
_lbrsim_offer() {
  local done_part=
  case $1 in
    word) _lbrsim_add -W "${*:2}" ;;
    list)
      done_part=${current%"${current##*,}"}
      _lbrsim_add -P "$done_part" -W "${*:2}"
      ;;
    file) compopt -o default ;;
    folder) compopt -o dirnames ;;
    name) _lbrsim_add -W "$("${COMP_WORDS[0]/#\~/$HOME}" scenarios --names 2>/dev/null)" ;;
    scenario)
      _lbrsim_offer name
      compopt -o default
      ((${#COMPREPLY[@]} == 0)) || { compopt -o filenames; _lbrsim_add -f -X '!*.yaml'; _lbrsim_add -d; }
      ;;
    command) _lbrsim_add -W -- ;;
  esac
}

_lbrsim() {
  local current=$2 previous=$3 options operands value position
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _lbrsim_offer word "$(_lbrsim_commands)"
    return
  fi
  # Bash makes three words of --name=value.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  _lbrsim_describe "${COMP_WORDS[1]}" "$previous"
  for ((position = 2; position < COMP_CWORD; position++)); do
    [[ ${COMP_WORDS[position]} == -- && $operands == command ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((position + 1))
    else
      compopt -o default
      ((position + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
    return
  done
  # shellcheck disable=SC2086  # each is a kind and its words
  if [[ -n $value ]]; then
    _lbrsim_offer $value
  elif [[ $current == -* || $operands == nothing ]]; then
    _lbrsim_offer word "$options"
  else
    _lbrsim_offer $operands
  fi
}

complete -F _lbrsim lbrsim
)sh";

/// The arguments of _lbrsim_offer.
std::string bash_offer(const Candidates& candidates) {
  switch (candidates.kind) {
    using enum Candidates::Kind;
    case word: return fmt::format("word {}", fmt::join(candidates.words, " "));
    case word_list: return fmt::format("list {}", fmt::join(candidates.words, " "));
    case file: return "file";
    case folder: return "folder";
    case scenario_name: return "name";
    case scenario_name_or_file: return "scenario";
    case command: return "command";
    case nothing: break;
  }
  return "nothing";
}

std::string bash_case(const CommandUsage& command) {
  std::string names = "--help";
  std::string values;
  for (const OptionUsage& option : command.options) {
    names += " " + option.names.back();
    if (!option.needs_value()) continue;
    values += fmt::format("        {}) value='{}' ;;\n", fmt::join(option.names, " | "),
                          bash_offer(option.candidates));
  }
  if (!values.empty()) values = "      case $2 in\n" + values + "      esac\n";
  return fmt::format(
      "    {})\n      options='{}'\n      operands='{}'\n{}      ;;\n", command.name, names,
      bash_offer(command.operand ? command.operand->candidates : Candidates()), values);
}

}  // namespace

std::string bash_completion(std::span<const CommandUsage> commands) {
  std::string names;
  std::string cases;
  for (const CommandUsage& command : commands) {
    names += command.name + " ";
    cases += bash_case(command);
  }
  return fmt::format(R"sh(# Made by 'lbrsim completion bash'.

_lbrsim_commands() {{ echo {}--help --version; }}

# _lbrsim_describe COMMAND OPTION: says what each of them takes.
_lbrsim_describe() {{
  options='' operands=nothing value=''
  case $1 in
{}  esac
}}
{})sh",
                     names, cases, bash_functions);
}

}  // namespace lbrsim::cli

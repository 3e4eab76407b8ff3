#include "cli/common/dispatch.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"
#include "cli/common/console.hpp"
#include "cli/common/perf_flags.hpp"
#include "cli/reference/writers.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::cli {
namespace {

/// Whatever is wrong with a value is told with the name of its flag or operand.
CLI::callback_t taking_each(const std::string& name, const TakeValue& take, bool may_be_empty,
                            bool takes_blanks = false) {
  return [name, take, may_be_empty, takes_blanks](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) {
        if (!may_be_empty && (takes_blanks ? value.empty() : trimmed(value).empty()))
          throw InputError("the value is empty");
        take(value);
      }
    } catch (const InputError& error) {
      throw InputError(name + ": " + error.what());
    }
    return true;
  };
}

void add_option(CLI::App& app, const OptionUsage& option) {
  if (option.value.empty()) {
    // As they come, so that the last of --inline and --no-inline holds.
    for (const std::string& name : option.names)
      app.add_flag_callback(name, [&option, name] { option.take(name); })->trigger_on_parse();
    return;
  }
  app.add_option(
         fmt::format("{}", fmt::join(option.names, ",")),
         taking_each(option.names.back(), option.take, !option.needs_value(), option.takes_blanks))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_size(option.needs_value() ? 1 : 0, 1);
}

void add_operand(CLI::App& app, const OperandUsage& operand) {
  const TakeValue refuse = [](const std::string& word) {
    throw InputError(fmt::format("put -- before the program, as in: -- {}", shell_word(word)));
  };
  CLI::Option* added = app.add_option(
      operand.name, taking_each(operand.name, operand.is_command() ? refuse : operand.take, false));
  added->required(operand.is_required);
  if (operand.repeats || operand.is_command()) added->expected(1, -1)->allow_extra_args();
}

/// CLI11 would only say that it did not expect the word.
void check_flags(const CommandUsage& command, const std::vector<std::string>& unexpected) {
  std::vector<std::string_view> names{"--help"};
  for (const OptionUsage& option : command.options) {
    std::ranges::copy_if(option.names, std::back_inserter(names),
                         [](const std::string& name) { return name.starts_with("--"); });
  }
  for (const std::string& word : unexpected) {
    if (!word.starts_with('-') || word == "--") continue;
    const std::string flag = word.substr(0, word.find('='));
    refuse_flag_of_perf(command.name, flag);
    const std::string message = unknown_choice_message("flag", flag, names);
    throw InputError(
        message.ends_with('?')
            ? message
            : fmt::format("unknown flag '{}'; see 'lbrsim {} --help'", flag, command.name));
  }
}

/// `words` starts with the command's name. Returns false if it asks for the help.
bool parse(const CommandUsage& command, std::span<char*> words) {
  CLI::App app;
  for (const OptionUsage& option : command.options) add_option(app, option);
  if (command.operand) add_operand(app, *command.operand);
  if (command.operand && command.operand->is_command()) {
    // CLI11 never sees these words, since it would read "[a,b]" as two.
    const auto own =
        static_cast<std::size_t>(std::ranges::find(words, std::string_view("--")) - words.begin());
    for (const char* word : words.subspan(std::min(own + 1, words.size())))
      command.operand->take(word);
    words = words.first(own);
  }
  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const std::runtime_error& error) {
    // The value of an unknown flag is taken for an operand, whose failure is then not the news.
    check_flags(command, app.remaining());
    if (dynamic_cast<const CLI::ParseError*>(&error) == nullptr) throw;
    throw InputError(fmt::format("{}; see 'lbrsim {} --help'", error.what(), command.name));
  }
  return true;
}

}  // namespace

ExitCode dispatch(std::span<const CommandUsage> commands, std::span<char*> words) {
  if (words.size() < 2) {
    fmt::print(stderr, "{}", program_help(commands));
    return ExitCode::bad_input;
  }
  const std::string_view name = words[1];
  if (name == "--version" || name == "--help" || name == "-h" || name == "help") {
    print(name == "--version" ? fmt::format("lbrsim {}\n", sim::version())
                              : program_help(commands));
    return ExitCode::success;
  }
  const auto command = std::ranges::find(commands, name, &CommandUsage::name);
  if (command == commands.end()) {
    std::vector<std::string_view> names;
    for (const CommandUsage& known : commands) names.emplace_back(known.name);
    throw InputError(unknown_choice_message("command", name, names));
  }
  if (parse(*command, words.subspan(1))) return command->run();
  print(command_help(*command));
  return ExitCode::success;
}

}  // namespace lbrsim::cli

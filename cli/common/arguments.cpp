#include "cli/common/arguments.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/reference/usage.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/numbers.hpp"
#include "perfdata/io/text.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::cli {
namespace {

CLI::Option* add_option(CLI::App& app, const std::string& names, const std::string& help,
                        std::function<void(const std::string&)> take) {
  const std::string long_name = names.substr(names.rfind(',') + 1);
  const auto take_each = [take = std::move(take), long_name](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) take(value);
    } catch (const InputError& error) {
      throw InputError(long_name + ": " + error.what());
    }
    return true;
  };
  return app.add_option(names, take_each, help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_usage(const CLI::Option& option, CommandUsage& command) {
  if (option.get_positional()) {
    const bool is_command = option.get_name() == "CMD";
    command.operands.push_back({.name = option.get_name(),
                                .help = option.get_description(),
                                .is_required = option.get_required(),
                                .repeats = !is_command && option.get_expected_max() > 1,
                                .is_command = is_command});
    return;
  }
  OptionUsage& usage = command.options.emplace_back(
      OptionUsage{.value = option.get_option_text(), .help = option.get_description()});
  for (const std::string& name : option.get_snames()) usage.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.names.push_back("--" + name);
}

}  // namespace

void Arguments::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
}

void Arguments::option(const std::string& names, const std::string& value, const std::string& help,
                       std::function<void(const std::string&)> take) {
  add_option(*app_, names, help, std::move(take))->option_text(value);
}

void Arguments::optional_value(const std::string& names, const std::string& value,
                               const std::string& help,
                               std::function<void(const std::string&)> take) {
  add_option(*app_, names, help, std::move(take))->type_size(0, 1)->option_text("[" + value + "]");
}

void Arguments::text(const std::string& names, const std::string& value, std::string& target,
                     const std::string& help) {
  option(names, value, help, [&target](const std::string& given) {
    if (given.empty()) throw InputError("the value is empty");
    target = given;
  });
}

void Arguments::count(const std::string& names, std::optional<std::uint64_t>& target,
                      std::uint64_t least, std::uint64_t most, const std::string& help) {
  option(names, "N", help, [&target, least, most](const std::string& given) {
    target = count_in(given, least, most);
  });
}

void Arguments::percentage(const std::string& names, std::optional<double>& target,
                           const std::string& help) {
  option(names, "PERCENT", help,
         [&target](const std::string& given) { target = percentage_in(given); });
}

void Arguments::operand(const std::string& name, std::string& target, bool is_required,
                        const std::string& help) {
  app_->add_option(name, target, help)->required(is_required)->option_text(" ");
}

void Arguments::operands(const std::string& name, std::vector<std::string>& target,
                         bool is_required, const std::string& help) {
  app_->add_option(name, target, help)->required(is_required)->option_text(" ");
}

void Arguments::command(std::vector<std::string>& target, const std::string& help) {
  // CLI11 never sees these words, since it would read "[a,b]" as two.
  takes_command_ = true;
  target.assign(after_dashes_.begin(), after_dashes_.end());
  option("CMD", " ", help, [](const std::string& word) {
    throw InputError(fmt::format("put -- before the program, as in: -- {}", shell_word(word)));
  });
}

void Arguments::footer(const std::string& text) { app_->footer(text); }

std::vector<CommandUsage> usage_of(std::span<const Command> commands) {
  std::vector<CommandUsage> result;
  for (const Command& command : commands) {
    CLI::App app;
    app.set_help_flag();
    Arguments arguments(app, {});
    // The flags point into it.
    const Action action = command.declare(arguments);
    CommandUsage& usage =
        result.emplace_back(CommandUsage{command.name, command.summary, app.get_footer()});
    for (const CLI::Option* option : app.get_options()) add_usage(*option, usage);
  }
  return result;
}

ExitCode dispatch(std::span<const Command> commands, std::span<char*> words) {
  CLI::App app("Simulate, replay and score Last Branch Record call stacks.", "lbrsim");
  app.set_version_flag("--version", fmt::format("lbrsim {}", sim::version()));
  app.require_subcommand(1);
  app.footer("Exit codes: 0 success, 1 a check failed, 2 bad input, 77 hardware or tool absent.");
  std::vector<std::string_view> names;
  std::vector<Action> actions;
  const auto own_words =
      static_cast<std::size_t>(std::ranges::find(words, std::string_view("--")) - words.begin());
  const auto after_dashes = words.subspan(std::min(own_words + 1, words.size()));
  for (const Command& command : commands) {
    Arguments arguments(*app.add_subcommand(command.name, command.summary)->footer(""),
                        after_dashes);
    names.emplace_back(command.name);
    actions.push_back(command.declare(arguments));
    if (own_words > 1 && words[1] == names.back() && arguments.takes_command())
      words = words.first(own_words);
  }
  if (words.size() < 2) {
    fmt::print(stderr, "{}", app.help());
    return ExitCode::bad_input;
  }
  const std::string_view name = words[1];
  const auto chosen = std::ranges::find(names, name);
  if (chosen == names.end() && !name.starts_with('-'))
    throw InputError(unknown_choice_message("command", name, names));
  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) {
      throw InputError(fmt::format("{}; see 'lbrsim {}--help'", error.what(),
                                   chosen == names.end() ? "" : std::string(name) + " "));
    }
    app.exit(error);
    return ExitCode::success;
  }
  return actions.at(choose("command", app.get_subcommands().front()->get_name(), names))();
}

}  // namespace lbrsim::cli

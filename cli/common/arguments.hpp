#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace lbrsim::cli {

enum class ExitCode : std::uint8_t {
  success = 0,
  check_failed = 1,
  bad_input = 2,
  unavailable = 77
};

/// A command's flags. This stands between the commands and CLI11, whose header is so heavy that
/// only one file includes it. `names` is as in "-o,--output"; `value` is the word in the help.
class Arguments {
 public:
  /// `after_dashes` is what follows "--" on the command line.
  Arguments(CLI::App& app, std::span<char*> after_dashes)
      : app_(&app), after_dashes_(after_dashes) {}

  void flag(const std::string& names, bool& target, const std::string& help);
  /// `take` is called for each use, and may throw an InputError.
  void option(const std::string& names, const std::string& value, const std::string& help,
              std::function<void(const std::string&)> take);
  /// The same for an option that may stand without its value, which is then empty.
  void optional_value(const std::string& names, const std::string& value, const std::string& help,
                      std::function<void(const std::string&)> take);
  void text(const std::string& names, const std::string& value, std::string& target,
            const std::string& help);
  void count(const std::string& names, std::optional<std::uint64_t>& target, std::uint64_t least,
             std::uint64_t most, const std::string& help);
  void percentage(const std::string& names, std::optional<double>& target, const std::string& help);

  void operand(const std::string& name, std::string& target, bool is_required,
               const std::string& help);
  void operands(const std::string& name, std::vector<std::string>& target, bool is_required,
                const std::string& help);
  /// Another program's command line, whose words are passed on untouched.
  void command(std::vector<std::string>& target, const std::string& help);
  bool takes_command() const { return takes_command_; }
  void footer(const std::string& text);

 private:
  CLI::App* app_;
  std::span<char*> after_dashes_;
  bool takes_command_ = false;
};

using Action = std::function<ExitCode()>;

/// For a class with `declare(Arguments&)` and `run()`, whose members the flags are parsed into.
template <typename Implementation>
Action declare_command(Arguments& arguments) {
  auto command = std::make_shared<Implementation>();
  command->declare(arguments);
  return [command] { return command->run(); };
}

struct Command {
  const char* name;
  const char* summary;
  /// Adds the command's flags, and returns what to do once they are parsed.
  Action (*declare)(Arguments&);
};

/// Parses the command line, and runs the command that it names.
ExitCode dispatch(std::span<const Command> commands, std::span<char*> words);

}  // namespace lbrsim::cli

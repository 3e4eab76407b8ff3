#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text/choice.hpp"
#include "cli/common/usage.hpp"

namespace lbrsim::cli {

/// How a command declares its flags. `names` is as in "-o,--output"; `value` is the word in the
/// help, by which FILE, DIR and SCENARIO are also completed.
class Arguments {
 public:
  using Words = std::vector<std::string_view>;
  /// Is given a position among the words.
  using TakeChoice = std::function<void(std::size_t)>;

  explicit Arguments(CommandUsage& usage) : usage_(&usage) {}

  /// A name that starts with "--no-" clears `target`.
  void flag(const std::string& names, bool& target, const std::string& help);

  /// The value is never empty, unless `value` is in brackets and so may be left out.
  OptionUsage& option(const std::string& names, const std::string& value, const std::string& help,
                      TakeValue take);
  void text(const std::string& names, const std::string& value, std::string& target,
            const std::string& help);
  void count(const std::string& names, std::optional<std::uint64_t>& target, std::uint64_t least,
             std::uint64_t most, const std::string& help);
  void percentage(const std::string& names, std::optional<double>& target, const std::string& help);
  /// One of `words`, or a list of them; the help shows which. `what` names one in an error.
  void choice(const std::string& names, std::string_view what, const Words& words,
              const std::string& help, TakeChoice take);
  void choices(const std::string& names, std::string_view what, const Words& words,
               const std::string& help, TakeChoice take);
  /// A list that `take` reads itself, and whose items are mostly `words`.
  void list(const std::string& names, const std::string& value, const Words& words,
            const std::string& help, TakeValue take);

  OperandUsage& operand(const std::string& name, std::string& target, bool is_required,
                        const std::string& help);
  /// At least one, unless `is_required` is cleared.
  OperandUsage& operands(const std::string& name, std::vector<std::string>& target,
                         const std::string& help);
  /// Another program's command line, whose words are passed on untouched.
  void command(std::vector<std::string>& target, const std::string& help);

  /// Has each flag that is declared so far add its name to `names` when it is given. One with a
  /// value adds its last name.
  void note_given(std::set<std::string, std::less<>>& names);

  void footer(const std::string& text) { usage_->footer = text; }

 private:
  CommandUsage* usage_;
};

inline Arguments::Words words_of(Choices choices) { return {choices.begin(), choices.end()}; }

/// The items of a list that must have some.
std::vector<std::string_view> items_in(std::string_view list);

/// For a class with `declare(Arguments&)` and `run()`, whose members the flags are parsed into.
template <typename Implementation>
Action declare_command(Arguments& arguments) {
  auto command = std::make_shared<Implementation>();
  command->declare(arguments);
  return [command] { return command->run(); };
}

}  // namespace lbrsim::cli

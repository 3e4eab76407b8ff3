#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lbrsim::cli {

// What the commands declare, as data. The parser, the help, the man page and the completions are
// all made from it.

/// What a shell can offer for a value or an operand.
struct Candidates {
  enum class Kind : std::uint8_t {
    nothing,
    /// `words`; for a list, any number of them with commas between.
    word,
    word_list,
    file,
    folder,
    scenario_name,
    scenario_name_or_file,
    command,
  };

  Kind kind = Kind::nothing;
  /// They hold nothing that a shell would want quoted.
  std::vector<std::string_view> words;
};

/// Is given each value in turn, and may throw an InputError.
using TakeValue = std::function<void(const std::string&)>;

struct OptionUsage {
  /// With their dashes, the short one first.
  std::vector<std::string> names;
  /// As in the help: "FILE", "text|jsonl" or "[WORD,...]". Empty for a flag.
  std::string value;
  std::string help;
  /// A flag's value is the name that it was given by.
  TakeValue take;
  Candidates candidates;
  /// Whether a value of blanks alone is one, and not a slip.
  bool takes_blanks = false;

  bool needs_value() const { return !value.empty() && !value.starts_with('['); }
};

struct OperandUsage {
  std::string name;
  std::string help;
  TakeValue take;
  Candidates candidates;
  bool is_required = false;
  bool repeats = false;

  /// Another program's command line, after "--".
  bool is_command() const { return candidates.kind == Candidates::Kind::command; }
};

enum class ExitCode : std::uint8_t {
  success = 0,
  check_failed = 1,
  bad_input = 2,
  unavailable = 77
};

using Action = std::function<ExitCode()>;

struct CommandUsage {
  std::string name;
  std::string summary;
  std::string footer;
  std::vector<OptionUsage> options;
  /// No command has two.
  std::optional<OperandUsage> operand;
  /// What to do once they are parsed. It owns all that the `take`s write to.
  Action run;
};

}  // namespace lbrsim::cli

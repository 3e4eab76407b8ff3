#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/reference/usage.hpp"

namespace lbrsim::cli {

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
  std::vector<std::string> words;
};

/// These go by what the help shows: a value such as FILE or "text|jsonl", or a text that is or ends
/// with a list of words.
Candidates candidates_for(const OptionUsage& option);
Candidates candidates_for_operands(const CommandUsage& command);

}  // namespace lbrsim::cli

#pragma once

#include <string>

namespace lbrsim::cli {

/// While this exists, a sudden end of the process, a crash included, first restores the terminal on
/// standard output.
class TerminalRescue {
 public:
  /// Notes the terminal's modes, so it must come before they are changed.
  TerminalRescue();
  TerminalRescue(const TerminalRescue&) = delete;
  TerminalRescue& operator=(const TerminalRescue&) = delete;
  ~TerminalRescue();

  /// The control codes that bring the ordinary screen back.
  static void set_codes(const std::string& codes);
};

}  // namespace lbrsim::cli

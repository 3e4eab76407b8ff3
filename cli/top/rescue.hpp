#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace lbrsim::cli {

/// While this exists, a signal that kills the process, a crash included, first restores the
/// terminal on standard output. Signals that are ignored or handled already are left as they are.
class TerminalRescue {
 public:
  /// Notes the terminal's modes, so it must come before they are changed.
  TerminalRescue();
  TerminalRescue(const TerminalRescue&) = delete;
  TerminalRescue& operator=(const TerminalRescue&) = delete;
  ~TerminalRescue();

  /// The control codes that bring the ordinary screen back.
  static void set_codes(const std::string& codes);

 private:
  std::vector<int> signals_;
  /// The handler must also run when the stack has overflowed.
  std::vector<char> stack_;
  stack_t earlier_stack_{};
};

}  // namespace lbrsim::cli

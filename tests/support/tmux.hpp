#pragma once

#include <functional>
#include <string>

#include "tests/support/harness.hpp"

namespace lbrsim::test {

/// A real terminal, on a tmux server of its own, in which bash runs one line.
class TmuxTerminal {
 public:
  /// In `line`, `lbrsim` is the program and $1... are `arguments`. The screen is 100 by 30.
  explicit TmuxTerminal(const std::string& line, const Words& arguments = {});
  TmuxTerminal(const TmuxTerminal&) = delete;
  TmuxTerminal& operator=(const TmuxTerminal&) = delete;
  ~TmuxTerminal();

  /// Runs a tmux command, and returns what it prints.
  std::string tmux(Words command) const;
  /// By tmux's names, as in "Enter" and "C-c".
  void press(Words keys) const;
  void signal(const std::string& name) const;
  std::string screen() const { return tmux({"capture-pane", "-p"}); }

  /// Returns the first screen that `is_expected` accepts. Fails the test if none comes.
  std::string await(const std::function<bool(const std::string&)>& is_expected,
                    const std::string& what) const;
  /// For a screen that does, or does not, hold the regular expression.
  std::string await(const std::string& pattern) const;
  std::string await_no(const std::string& pattern) const;
  /// Waits for the line to end, and checks its status and that the terminal is as it was before.
  std::string check_restored(int status) const;

 private:
  Scratch scratch_;
};

}  // namespace lbrsim::test

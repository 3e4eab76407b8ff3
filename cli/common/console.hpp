#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.hpp"

namespace lbrsim::cli {

/// To standard output. Throws an InputError if it cannot be written.
void print(std::string_view text);

/// To standard error, after "lbrsim: ". Control codes are shown as text, except a newline before an
/// indented line.
void tell(std::string_view message);
void warn(const std::vector<std::string>& warnings);

/// Thrown through a command, so that it cleans up before the signal ends the process.
struct Interrupted {
  int signal = 0;
};

/// From here on Ctrl-C, SIGTERM, a hangup and a broken pipe are noted, and take effect at the next
/// report of progress or the next error.
void defer_interrupts();
void throw_if_interrupted();

/// A line on standard error, if that is a terminal and the job is slow. It makes way for
/// whatever is printed or told.
class ProgressLine {
 public:
  explicit ProgressLine(std::string_view label);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  Progress callback() {
    return [this](double share) { update(share); };
  }

 private:
  void update(double share);

  std::string label_;
  bool is_terminal_;

  std::chrono::steady_clock::time_point last_update_ = std::chrono::steady_clock::now();
};

}  // namespace lbrsim::cli

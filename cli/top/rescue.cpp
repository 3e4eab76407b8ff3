#include "cli/top/rescue.hpp"

#include <termios.h>
#include <unistd.h>

#include <array>

#include "cli/common/sudden_end.hpp"

namespace lbrsim::cli {
namespace {

// All that the handler touches. ncurses itself is not safe to call from one.
termios earlier_modes{};
std::array<char, 256> restoring_codes{};
std::size_t restoring_length = 0;

void restore_terminal() {
  // A stopped job has handed the terminal back already, and would stop again on touching it.
  const pid_t foreground = ::tcgetpgrp(STDOUT_FILENO);
  if (foreground < 0 || foreground == ::getpgrp()) {
    [[maybe_unused]] const ssize_t written =
        ::write(STDOUT_FILENO, restoring_codes.data(), restoring_length);
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &earlier_modes);
  }
}

}  // namespace

TerminalRescue::TerminalRescue() {
  ::tcgetattr(STDOUT_FILENO, &earlier_modes);
  set_last_duty(restore_terminal);
}

TerminalRescue::~TerminalRescue() { set_last_duty(nullptr); }

void TerminalRescue::set_codes(const std::string& codes) {
  restoring_length = codes.copy(restoring_codes.data(), restoring_codes.size());
}

}  // namespace lbrsim::cli

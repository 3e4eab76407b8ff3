#include "cli/top/rescue.hpp"

#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace lbrsim::cli {
namespace {

constexpr std::size_t rescue_stack_bytes = 1U << 16U;
constexpr std::array harmless_signals{SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
                                      SIGTTOU, SIGURG,  SIGWINCH};

// All that the handler touches. ncurses itself is not safe to call from one.
termios earlier_modes{};
std::array<char, 256> restoring_codes{};
std::size_t restoring_length = 0;

void restore_and_die(int number) {
  // A stopped job has handed the terminal back already, and would stop again on touching it.
  const pid_t foreground = ::tcgetpgrp(STDOUT_FILENO);
  if (foreground < 0 || foreground == ::getpgrp()) {
    [[maybe_unused]] const ssize_t written =
        ::write(STDOUT_FILENO, restoring_codes.data(), restoring_length);
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &earlier_modes);
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

TerminalRescue::TerminalRescue() : stack_(rescue_stack_bytes) {
  ::tcgetattr(STDOUT_FILENO, &earlier_modes);
  const stack_t stack{.ss_sp = stack_.data(), .ss_size = stack_.size()};
  ::sigaltstack(&stack, &earlier_stack_);
  struct sigaction action{};
  action.sa_handler = restore_and_die;
  action.sa_flags = SA_ONSTACK;
  ::sigfillset(&action.sa_mask);
  for (int number = 1; number <= SIGRTMAX; ++number) {
    struct sigaction before{};
    const bool kills = std::ranges::count(harmless_signals, number) == 0 &&
                       ::sigaction(number, nullptr, &before) == 0 && before.sa_handler == SIG_DFL;
    if (kills && ::sigaction(number, &action, nullptr) == 0) signals_.push_back(number);
  }
}

TerminalRescue::~TerminalRescue() {
  for (const int number : signals_) std::signal(number, SIG_DFL);
  ::sigaltstack(&earlier_stack_, nullptr);
}

void TerminalRescue::set_codes(const std::string& codes) {
  restoring_length = codes.copy(restoring_codes.data(), restoring_codes.size());
}

}  // namespace lbrsim::cli

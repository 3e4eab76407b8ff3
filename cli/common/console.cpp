#include "cli/common/console.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include "base/files/output_file.hpp"
#include "base/process/signals.hpp"
#include "base/text/text.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::chrono::milliseconds time_between_updates{250};

/// All that a signal handler may touch.
volatile std::sig_atomic_t pending_signal = 0;

void note_signal(int number) { pending_signal = number; }

bool progress_is_shown = false;

void clear_progress() {
  if (std::exchange(progress_is_shown, false)) std::fputs("\r\x1b[K", stderr);
}

void write_error(const std::string& text) {
  clear_progress();
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void print(std::string_view text) {
  clear_progress();
  write_all(STDOUT_FILENO, bytes_of(text), "standard output");
}

void tell(std::string_view message) {
  std::string text = "lbrsim: ";
  for (std::size_t end = 0; (end = message.find("\n  ")) != std::string_view::npos;) {
    text += printable(message.substr(0, end)) + "\n";
    message.remove_prefix(end + 1);
  }
  write_error(text + printable(message) + "\n");
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) tell("warning: " + warning);
}

void defer_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (!was_inherited_as_ignored(number)) set_own_disposition(number, note_signal);
  }
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted{pending_signal};
}

ProgressLine::ProgressLine(std::string_view label)
    : label_(printable(label)), is_terminal_(::isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() { clear_progress(); }

void ProgressLine::update(double share) {
  throw_if_interrupted();
  if (!is_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_update_ < time_between_updates) return;
  last_update_ = now;

  write_error(share > 0 ? fmt::format("{}: {:.0f}%", label_, 100 * share) : label_);
  progress_is_shown = true;
}

}  // namespace lbrsim::cli

#include "base/process/signals.hpp"

#include <array>
#include <csignal>
#include <optional>

namespace lbrsim {
namespace {

/// For each signal that we have changed, whether it was ignored before.
std::array<std::optional<bool>, NSIG> ignored_at_first;

void set_disposition(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void set_own_disposition(int signal, void (*handler)(int)) {
  ignored_at_first.at(static_cast<std::size_t>(signal)) = was_inherited_as_ignored(signal);
  set_disposition(signal, handler);
}

bool was_inherited_as_ignored(int signal) {
  struct sigaction present{};
  ::sigaction(signal, nullptr, &present);
  return ignored_at_first.at(static_cast<std::size_t>(signal))
      .value_or(present.sa_handler == SIG_IGN);
}

void restore_inherited_dispositions() {
  for (int signal = 1; signal < NSIG; ++signal)
    set_disposition(signal, was_inherited_as_ignored(signal) ? SIG_IGN : SIG_DFL);
}

}  // namespace lbrsim

#include "perfdata/live/stop_signals.hpp"

#include <sys/signalfd.h>

#include "base/errors.hpp"

namespace lbrsim::perfdata {

StopSignals::StopSignals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  // Under nohup a hangup must stay without effect.
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) ::sigaddset(&signals, SIGHUP);
  descriptor_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor_.is_open()) throw InputError::from_errno("recording", "watch for signals");
  ::sigprocmask(SIG_BLOCK, &signals, &earlier_mask_);
}

StopSignals::~StopSignals() {
  // `timeout` signals both the process and its group, and the second must not undo the first.
  while (take()) {
  }
  ::sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the signal is used up.
std::optional<StopSignals::Received> StopSignals::take() {
  signalfd_siginfo signal{};
  if (::read(descriptor(), &signal, sizeof(signal)) != sizeof(signal)) return std::nullopt;
  return Received{static_cast<int>(signal.ssi_signo), signal.ssi_code == SI_KERNEL};
}

}  // namespace lbrsim::perfdata

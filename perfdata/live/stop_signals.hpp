#pragma once

#include <csignal>
#include <optional>

#include "base/files/descriptor.hpp"

namespace lbrsim::perfdata {

/// While this exists, SIGINT, SIGTERM and SIGHUP do not end the process but wait to be taken.
class StopSignals {
 public:
  struct Received {
    int number = 0;
    /// Then the whole foreground job has received it.
    bool from_terminal = false;
  };

  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Readable when a signal waits.
  int descriptor() const { return descriptor_.number(); }
  std::optional<Received> take();

 private:
  sigset_t earlier_mask_{};
  Descriptor descriptor_;
};

}  // namespace lbrsim::perfdata

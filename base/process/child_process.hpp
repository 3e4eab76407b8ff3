#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/files/descriptor.hpp"

namespace lbrsim {

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};

/// Both ends close on exec. A failure is told of `name`.
Pipe open_pipe(std::string_view name);

struct ProcessEnd {
  /// While SIGCHLD is ignored, the kernel keeps no child's status.
  static constexpr int unknown_status = -1;

  /// The exit code; or, as a shell has it, 128 plus the signal.
  int status = 0;
  /// The one that ended it, or 0.
  int signal = 0;
  /// In user space and in the kernel.
  double cpu_seconds = 0;

  /// "exited with status 3", or "was ended by signal 6 (Aborted)".
  std::string text() const;
};

ProcessEnd wait_for(pid_t child);
/// Absent while the child runs.
std::optional<ProcessEnd> reap_if_ended(pid_t child);

}  // namespace lbrsim

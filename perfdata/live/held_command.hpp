#pragma once

#include <string>
#include <vector>

#include "base/process/launcher.hpp"

namespace lbrsim::perfdata {

/// The descriptors that become a command's standard streams.
struct CommandStreams {
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
};

/// A command to be recorded. Events can be opened on it before it is released.
class HeldCommand : public ChildProcess {
 public:
  HeldCommand(std::vector<std::string> command, CommandStreams streams);

  /// Keeps the program, and all that it starts, on these CPUs.
  void pin_to(const std::vector<int>& cpus) const;
  bool has_ended() { return poll().has_value(); }
};

}  // namespace lbrsim::perfdata

#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/files/descriptor.hpp"
#include "base/process/child_process.hpp"

namespace lbrsim::perfdata {

/// The descriptors that become a command's standard streams.
struct CommandStreams {
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
};

/// A child that waits just before its exec, so that events can be opened on it first. It is killed
/// if it is not waited for.
class HeldCommand {
 public:
  HeldCommand(std::vector<std::string> command, CommandStreams streams);
  HeldCommand(const HeldCommand&) = delete;
  HeldCommand& operator=(const HeldCommand&) = delete;
  ~HeldCommand();

  pid_t pid() const { return pid_; }
  /// Throws an InputError if the program cannot be run.
  void release();
  bool has_ended();
  ProcessEnd wait();
  /// Sends `signal`, unless it is 0, and kills a program that still runs two seconds later.
  ProcessEnd stop(int signal);

 private:
  std::string name_;
  Descriptor channel_;
  pid_t pid_ = 0;
  std::optional<ProcessEnd> end_;
};

}  // namespace lbrsim::perfdata

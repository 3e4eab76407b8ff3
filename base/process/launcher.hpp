#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/process/child_process.hpp"

namespace lbrsim {

/// One of our descriptors, and the number that it has in the child.
struct PassedDescriptor {
  int ours = 0;
  int theirs = 0;
};

struct ProcessSettings {
  /// From argv[0] on.
  std::vector<std::string> arguments;
  /// The file to run. Without it, the first argument is looked for on our PATH.
  std::optional<std::string> executable;
  /// Each as NAME=VALUE. The default is our own.
  std::optional<std::vector<std::string>> environment;
  /// In any order. Besides these the child has what does not close on exec, such as our streams.
  std::vector<PassedDescriptor> descriptors;
  /// The default is the calling thread's.
  std::optional<sigset_t> signal_mask;
  /// In a process group of its own it gets no Ctrl-C, and what it starts ends with it.
  bool has_own_group = false;
};

/// Another program, run without a shell and with the signal dispositions that we inherited. It
/// waits just before its exec until it is released, and is killed if it is not waited for.
class ChildProcess {
 public:
  explicit ChildProcess(ProcessSettings settings);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  /// Lets the program run. Throws an InputError if it cannot.
  void release();
  /// The same, but returns the `errno` of a failure, and otherwise 0.
  int try_release();

  /// Absent while it runs.
  std::optional<ProcessEnd> poll();
  ProcessEnd wait();
  /// Sends `signal`, unless it is 0, and kills a program that still runs two seconds later.
  ProcessEnd stop(int signal);

 private:
  std::optional<ProcessEnd> collect(int wait_options);

  std::string name_;
  bool has_own_group_;
  Descriptor channel_;
  pid_t pid_ = 0;
  std::optional<ProcessEnd> end_;
};

}  // namespace lbrsim

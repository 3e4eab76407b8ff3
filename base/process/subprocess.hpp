#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/files/input_file.hpp"
#include "base/process/launcher.hpp"
#include "base/progress.hpp"

namespace lbrsim {

/// Another program, run without a shell, whose output is read. It is killed if it is not waited
/// for.
class Subprocess {
 public:
  /// In a process group of its own it gets no Ctrl-C, and what it starts ends with it.
  enum class Group : std::uint8_t { ours, own };
  enum class End : std::uint8_t { exited, out_of_time, too_much_output };

  /// Throws an UnavailableError if the program is not installed.
  explicit Subprocess(const std::vector<std::string>& arguments, Group group = Group::ours);

  InputFile output() const { return {output_, name_ + "'s output"}; }
  /// Copies the output to a file until the program exits, or passes a limit. Its errors count
  /// towards `most_bytes`. `heartbeat` is called many times a second, and cancels by throwing.
  End copy_output(const Descriptor& file, std::chrono::duration<double> most_time,
                  std::uint64_t most_bytes, const Progress& heartbeat);
  /// The exit code, or 128 plus the signal that ended it.
  int wait() { return child_->wait().status; }
  /// What it wrote to standard error; whole once it has been waited for.
  std::string errors() const;

 private:
  std::string name_;
  Descriptor output_;
  Descriptor errors_;
  std::unique_ptr<ChildProcess> child_;
};

}  // namespace lbrsim

#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "perfdata/io/input_file.hpp"

namespace lbrsim::validators {

/// Another program, run without a shell, whose output is read. It is killed if it is not waited
/// for.
class Subprocess {
 public:
  /// Throws an UnavailableError if the program is not installed.
  explicit Subprocess(const std::vector<std::string>& arguments);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  InputFile output() const { return {output_, name_ + "'s output"}; }
  /// The exit code, or 128 plus the signal that ended it.
  int wait();
  /// What it wrote to standard error; whole once it has been waited for.
  std::string errors() const;

 private:
  std::string name_;
  Descriptor output_;
  Descriptor errors_;
  pid_t pid_ = 0;
  int exit_code_ = 0;
};

}  // namespace lbrsim::validators

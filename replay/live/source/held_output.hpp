#pragma once

#include <string>

#include "base/process/child_process.hpp"
#include "perfdata/live/held_command.hpp"

namespace lbrsim::replay {

/// Stands between a command and the terminal, and keeps the end of what the command writes.
class HeldOutput {
 public:
  HeldOutput();

  /// Streams that are not the terminal stay as they are.
  perfdata::CommandStreams streams() const;
  /// Readable when there is something to collect.
  int descriptor() const { return pipe_.reading.number(); }
  void collect();
  /// Writes what was kept to standard error.
  void pass_on();

 private:
  Descriptor nothing_;
  Pipe pipe_;
  std::string text_;
  bool is_cut_ = false;
};

}  // namespace lbrsim::replay

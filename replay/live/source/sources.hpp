#pragma once

#include <memory>
#include <string>
#include <vector>

#include "perfdata/live/event_plan.hpp"
#include "replay/live/feed.hpp"

namespace lbrsim::replay {

/// Where a live view's records come from.
class LiveSource {
 public:
  virtual ~LiveSource() = default;

  /// Runs on a thread of its own. Gives a FeedStart, then records in time order.
  virtual void run(Feed& feed) = 0;
  /// Whether `run` may wait for input that never comes, and so miss that the feed is closed.
  virtual bool may_hang() const { return false; }
};

struct MachineSourceSettings {
  perfdata::EventRequest request;
  std::vector<pid_t> processes;
  bool all_processes = false;
  /// Beside the two above it is not sampled, and only sets how long they are.
  std::vector<std::string> command;
  std::optional<std::size_t> buffer_bytes;
  /// Keeps the command away from the terminal while the source lasts. The end of what it wrote then
  /// goes to standard error. Otherwise all of it goes there at once.
  bool holds_output = false;
};

/// Opens the events at once, and throws as a Recording does. A command is ended with the source.
std::unique_ptr<LiveSource> machine_source(MachineSourceSettings settings);

/// A file, a case folder, a pipe or "-". Frames follow the capture's own clock; if `is_paced`, a
/// file plays at that speed.
std::unique_ptr<LiveSource> capture_source(std::string path, bool is_paced);

}  // namespace lbrsim::replay

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "perfdata/live/held_command.hpp"
#include "perfdata/live/sampler.hpp"
#include "perfdata/write/writer.hpp"

namespace lbrsim::perfdata {

struct RecordSettings {
  EventRequest request;
  /// Found on PATH. Beside `process` it is not recorded, and only sets how long that is.
  std::vector<std::string> command;
  std::optional<pid_t> process;
  /// For each CPU. The default suits the size of the samples and the number of CPUs.
  std::optional<std::size_t> buffer_bytes;
  /// Where the command's standard output goes.
  int output_descriptor = 1;
  /// If there are any, the command is pinned to them, and no other CPU is sampled.
  std::vector<int> cpus;
};

struct RecordSummary {
  std::uint64_t samples = 0;
  /// Absent without a command.
  std::optional<ProcessEnd> command_end;
  /// The signal that ended the recording early, or 0.
  int stop_signal = 0;
  std::vector<std::string> warnings;
};

/// One recording on this machine. The events are open once it is constructed, so that whatever else
/// may fail can be tried before the program runs.
class Recording {
 public:
  /// Throws an UnavailableError with the cause if the machine cannot do what is asked.
  explicit Recording(RecordSettings settings);

  const Metadata& metadata() const { return sampler_->metadata(); }
  /// Records until the command or the process ends, or until SIGINT, SIGTERM or SIGHUP.
  RecordSummary run(Writer& output);

 private:
  bool has_ended();
  void write_round(Writer& output);
  void account_for_losses(Writer& output);

  RecordSettings settings_;
  std::size_t wanted_buffer_bytes_ = 0;
  std::unique_ptr<HeldCommand> command_;
  std::unique_ptr<Sampler> sampler_;
  RecordSummary summary_;
  Stamp latest_;
};

}  // namespace lbrsim::perfdata

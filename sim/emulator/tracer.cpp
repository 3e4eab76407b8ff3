#include "sim/emulator/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "base/errors.hpp"
#include "base/files/installation.hpp"
#include "base/process/launcher.hpp"
#include "base/process/search_path.hpp"
#include "sim/emulator/inbox.hpp"
#include "sim/emulator/launch.hpp"
#include "sim/emulator/trace_recorder.hpp"

namespace lbrsim::sim {
namespace {

/// The program under the tool. While it runs, the signals that would end us go to it instead, so
/// that its samples can still be written.
class EmulatedProgram {
 public:
  EmulatedProgram(const Words& command, int output_descriptor)
      : child_({.arguments = command,
                .executable = command[0],
                .descriptors = {{output_descriptor, STDOUT_FILENO}}}) {
    sigemptyset(&watched_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD})
      sigaddset(&watched_, number);
    child_.release();
    ::pthread_sigmask(SIG_BLOCK, &watched_, &earlier_mask_);
  }
  EmulatedProgram(const EmulatedProgram&) = delete;
  EmulatedProgram& operator=(const EmulatedProgram&) = delete;
  ~EmulatedProgram() { ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

  /// Absent while it runs.
  std::optional<ProcessEnd> poll(bool may_wait) {
    // Each waking costs the program its caches, and the pipe holds more than this much of samples.
    constexpr long nap_nanoseconds = 8'000'000;
    const timespec timeout{0, may_wait ? nap_nanoseconds : 0};
    siginfo_t signal{};
    // The terminal sends its signals to the whole group, so the program has those already.
    if (::sigtimedwait(&watched_, &signal, &timeout) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL) {
      ::kill(child_.pid(), signal.si_signo);
    }
    return child_.poll();
  }

 private:
  sigset_t watched_{};
  sigset_t earlier_mask_{};
  ChildProcess child_;
};

Launch launch_for(const Words& command) {
  const auto path = find_on_path(command.at(0));
  if (!path) throw InputError::in_file(command[0], "no such program on PATH");
  Launch launch = prepare_launch(*path, command);
  if (launch.obstacle.empty()) return launch;
  if (launch.executable == *path) throw InputError::in_file(*path, launch.obstacle);
  if (launch.executable.ends_with('\r'))
    throw InputError::in_file(*path, "its #! line ends in CR LF; save it with Unix line ends");
  throw InputError::in_file(
      *path, "its #! line leads to " + launch.executable + ", which " + launch.obstacle);
}

/// Has the tool send all that any of the recordings needs.
Handover handover_for(const TraceSettings& settings, const std::vector<Sampling>& recordings) {
  const Sampling richest =
      settled_for(*settings.cpu, std::ranges::min(recordings, {}, &Sampling::call_graph));
  Handover handover{.sampling = richest,
                    .seed = settings.seed,
                    .ring = Lbr(richest.ring_depth, richest.mode, settings.rules)};
  for (const Sampling& recording : recordings) {
    if (recording.has_stack_copy())
      handover.copy_bytes = std::max<std::uint64_t>(handover.copy_bytes, recording.copy_bytes);
  }
  return handover;
}

/// Runs the program to its end. Children that are still running then go on, unrecorded.
ProcessEnd run_under_tool(const Launch& launch, const TraceSettings& settings, Handover handover,
                          Inbox& inbox, const Inbox::Handler& handle, const Progress& progress) {
  inbox.introduce(handover);
  EmulatedProgram program(tool_arguments(companion_path("lbrsim-amd64-linux"), launch, handover),
                          settings.output_descriptor);
  bool has_started = false;
  const auto receive = [&] {
    return inbox.receive([&](const MessageHeader& header, ByteReader body) {
      has_started = true;
      handle(header, body);
    });
  };
  std::optional<ProcessEnd> end;
  while (!end) {
    if (progress) progress(0);
    end = program.poll(!receive());
  }
  receive();
  if (has_started) return *end;
  throw UnavailableError(
      fmt::format("Valgrind could not start {}: it {}. {}", launch.executable, end->text(),
                  inbox.complaints().empty() ? "Its own message, if any, is above"
                                             : *inbox.complaints().begin()));
}

/// `folders` has one for each recording.
TraceSummary trace_into(const TraceSettings& settings, const std::vector<Sampling>& recordings,
                        const Words& folders, const Progress& progress) {
  const Launch launch = launch_for(settings.command);
  const Handover handover = handover_for(settings, recordings);
  std::deque<TraceRecorder> recorders;
  for (std::size_t position = 0; position < recordings.size(); ++position)
    recorders.emplace_back(settings, recordings[position], handover.ring, folders[position]);
  Inbox inbox;
  const ProcessEnd end = run_under_tool(
      launch, settings, handover, inbox,
      [&](const MessageHeader& header, ByteReader body) {
        for (TraceRecorder& recorder : recorders) recorder.handle(header, body);
      },
      progress);
  // They have had the same messages, so their summaries are alike.
  TraceSummary summary;
  for (TraceRecorder& recorder : recorders) summary = recorder.commit();
  summary.end = end;
  summary.warnings.insert(summary.warnings.end(), inbox.complaints().begin(),
                          inbox.complaints().end());
  const std::string& name = settings.command[0];
  if (end.status != 0) summary.warnings.push_back(name + " " + end.text());
  if (summary.samples == 0) {
    summary.warnings.push_back(
        name + " ended before its first sample; try a shorter " +
        (settings.sampling.counts_branches ? "--branch-period" : "--period"));
  }
  return summary;
}

}  // namespace

TraceSummary trace(const TraceSettings& settings, const std::string& folder,
                   const Progress& progress) {
  return trace_into(settings, {settings.sampling}, {folder}, progress);
}

TraceSummary trace_several(const TraceSettings& settings, const std::vector<CaseRequest>& requests,
                           const Progress& progress) {
  std::vector<Sampling> recordings;
  Words folders;
  for (const auto& [recording, folder] : requests) {
    recordings.push_back(recording.applied_to(settings.sampling));
    folders.push_back(folder);
  }
  return trace_into(settings, recordings, folders, progress);
}

void try_emulator() {
  const TraceSettings settings{.command = {"/bin/sh", "-c", ":"}, .sampling = {.period = 1000}};
  Inbox inbox;
  bool has_truth = false;
  const ProcessEnd end = run_under_tool(
      launch_for(settings.command), settings, handover_for(settings, {settings.sampling}), inbox,
      [&](const MessageHeader& header, ByteReader body) {
        has_truth = has_truth || (header.kind == MessageKind::sample &&
                                  body.read<SampleMessage>().added_sites > 0);
      },
      {});
  if (end.status != 0 || !has_truth)
    throw UnavailableError("under Valgrind, /bin/sh gave no stack or failed: it " + end.text());
}

}  // namespace lbrsim::sim

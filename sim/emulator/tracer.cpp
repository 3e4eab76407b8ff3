#include "sim/emulator/tracer.hpp"

#include <fmt/core.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/files/installation.hpp"
#include "base/process/launcher.hpp"
#include "sim/emulator/launch.hpp"
#include "sim/emulator/trace_recorder.hpp"

namespace lbrsim::sim {
namespace {

constexpr const char* qemu_name = "qemu-x86_64";

/// The program under QEMU. While it runs, the signals that would end us go to it instead, so that
/// its samples can still be written.
class EmulatedProgram {
 public:
  EmulatedProgram(const EmulatorCommand& command, int output_descriptor)
      : child_({.arguments = command.arguments,
                .executable = command.arguments[0],
                .environment = command.environment,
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
    const timespec timeout{0, may_wait ? 2'000'000 : 0};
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
  if (!launch.obstacle.empty()) throw InputError::in_file(launch.executable, launch.obstacle);
  return launch;
}

Words own_environment() {
  Words variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  return variables;
}

}  // namespace

TraceSummary trace(const TraceSettings& settings, const std::string& folder,
                   const Progress& progress) {
  const Launch launch = launch_for(settings.command);
  const auto qemu = find_on_path(qemu_name);
  if (!qemu) {
    throw UnavailableError(
        fmt::format("{} is not on PATH; install the package qemu-user", qemu_name));
  }
  const std::string plugin = companion_path("lbrsim-qemu-plugin.so");
  TraceRecorder recorder(settings, folder);
  Channel channel = Channel::create(
      {settings.sampling, Lbr(settings.cpu->depth, settings.sampling.mode, settings.rules),
       settings.seed});
  const auto receive = [&] {
    return channel.receive(
        [&](const MessageHeader& header, ByteReader body) { recorder.handle(header, body); });
  };
  EmulatedProgram program(
      emulator_command(*qemu, plugin, channel.path(), launch, own_environment(), std::nullopt),
      settings.output_descriptor);
  std::optional<ProcessEnd> end;
  while (!end) {
    if (progress) progress(0);
    end = program.poll(!receive());
  }
  // Children that are still running go on, unrecorded.
  channel.close();
  receive();
  if (!recorder.has_started()) {
    throw UnavailableError(fmt::format(
        "{} did not start {} with the plugin; its own message is above. The plugin needs "
        "QEMU's plugin API version 1, as in QEMU 7.2",
        *qemu, launch.executable));
  }
  TraceSummary summary = recorder.commit();
  summary.end = *end;
  const std::string& name = settings.command[0];
  if (end->status != 0) summary.warnings.push_back(name + " " + end->text());
  if (summary.samples == 0)
    summary.warnings.push_back(name + " ended before its first sample; try a shorter --period");
  return summary;
}

}  // namespace lbrsim::sim

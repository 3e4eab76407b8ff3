#include "sim/emulator/tracer.hpp"

#include <fmt/core.h>
#include <spawn.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/files/installation.hpp"
#include "base/process/argument_pointers.hpp"
#include "sim/emulator/launch.hpp"
#include "sim/emulator/trace_recorder.hpp"

namespace lbrsim::sim {
namespace {

constexpr const char* qemu_name = "qemu-x86_64";

/// The program under QEMU. While it runs, the signals that would end us go to it instead, so that
/// its samples can still be written.
class EmulatedProgram {
 public:
  EmulatedProgram(EmulatorCommand command, int output_descriptor) {
    sigemptyset(&watched_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD})
      sigaddset(&watched_, number);
    ::pthread_sigmask(SIG_BLOCK, &watched_, &earlier_mask_);
    sigset_t ignored_by_us;
    sigemptyset(&ignored_by_us);
    sigaddset(&ignored_by_us, SIGXFSZ);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    ::posix_spawnattr_setsigmask(&attributes, &earlier_mask_);
    ::posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output_descriptor, STDOUT_FILENO);
    const int error = ::posix_spawn(&pid_, command.arguments[0].c_str(), &actions, &attributes,
                                    pointers_to(command.arguments).data(),
                                    pointers_to(command.environment).data());
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
    if (error == 0) return;
    ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
    errno = error;
    throw InputError::from_errno(command.arguments[0], "start");
  }
  EmulatedProgram(const EmulatedProgram&) = delete;
  EmulatedProgram& operator=(const EmulatedProgram&) = delete;

  ~EmulatedProgram() {
    if (!end_) {
      ::kill(pid_, SIGKILL);
      wait_for(pid_);
    }
    ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
  }

  /// Absent while it runs.
  std::optional<ProcessEnd> poll(bool may_wait) {
    const timespec timeout{0, may_wait ? 2'000'000 : 0};
    siginfo_t signal{};
    // The terminal sends its signals to the whole group, so the program has those already.
    if (::sigtimedwait(&watched_, &signal, &timeout) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL) {
      ::kill(pid_, signal.si_signo);
    }
    return end_ = reap_if_ended(pid_);
  }

 private:
  sigset_t watched_{};
  sigset_t earlier_mask_{};
  pid_t pid_ = 0;
  std::optional<ProcessEnd> end_;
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

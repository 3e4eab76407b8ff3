#include "perfdata/live/held_command.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/errors.hpp"
#include "base/process/argument_pointers.hpp"

namespace lbrsim::perfdata {
namespace {

constexpr std::chrono::seconds time_to_clean_up{2};
constexpr std::chrono::milliseconds time_between_looks{10};

/// A byte on `channel` means go. An exec closes the channel, and a failed one answers with `errno`.
[[noreturn]] void await_release(std::vector<std::string>& command, int channel,
                                CommandStreams streams) {
  const std::vector<char*> words = pointers_to(command);
  // An ignored signal would stay ignored in the program.
  std::signal(SIGXFSZ, SIG_DFL);
  if (char go = 0; ::read(channel, &go, 1) == 1) {
    ::dup2(streams.input, STDIN_FILENO);
    ::dup2(streams.output, STDOUT_FILENO);
    ::dup2(streams.errors, STDERR_FILENO);
    ::execvp(words.front(), words.data());
    const int error = errno;
    ::send(channel, &error, sizeof(error), MSG_NOSIGNAL);
  }
  ::_exit(127);
}

}  // namespace

HeldCommand::HeldCommand(std::vector<std::string> command, CommandStreams streams)
    : name_(command.at(0)) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw InputError::from_errno(name_, "start");
  }
  channel_ = Descriptor(ends[0]);
  const Descriptor child_end(ends[1]);
  pid_ = ::fork();
  if (pid_ < 0) throw InputError::from_errno(name_, "start");
  if (pid_ != 0) return;
  channel_ = Descriptor();
  await_release(command, child_end.number(), streams);
}

HeldCommand::~HeldCommand() {
  if (end_) return;
  ::kill(pid_, SIGKILL);
  wait_for(pid_);
}

void HeldCommand::release() {
  const char go = 1;
  int error = 0;
  if (::send(channel_.number(), &go, 1, MSG_NOSIGNAL) == 1) {
    if (::read(channel_.number(), &error, sizeof(error)) != sizeof(error)) return;
    errno = error;
  }
  throw InputError::from_errno(name_, "run");
}

bool HeldCommand::has_ended() {
  if (!end_) end_ = reap_if_ended(pid_);
  return end_.has_value();
}

ProcessEnd HeldCommand::wait() { return end_ ? *end_ : end_.emplace(wait_for(pid_)); }

ProcessEnd HeldCommand::stop(int signal) {
  if (!has_ended()) ::kill(pid_, signal);
  const auto deadline = std::chrono::steady_clock::now() + time_to_clean_up;
  while (!has_ended() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(time_between_looks);
  }
  if (!has_ended()) ::kill(pid_, SIGKILL);
  return wait();
}

}  // namespace lbrsim::perfdata

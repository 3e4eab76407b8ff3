#include "base/process/launcher.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <thread>

#include "base/errors.hpp"
#include "base/process/argument_pointers.hpp"
#include "base/process/signals.hpp"

namespace lbrsim {
namespace {

constexpr std::chrono::seconds time_to_clean_up{2};
constexpr std::chrono::milliseconds time_between_looks{10};

/// All that the child needs. It is made before the fork, since the child of a process with threads
/// may not allocate.
class PreparedExec {
 public:
  PreparedExec(ProcessSettings settings, std::string name, Descriptor channel)
      : settings_(std::move(settings)),
        name_(std::move(name)),
        arguments_(pointers_to(settings_.arguments)),
        channel_(copy_out_of_the_way(channel.number())) {
    if (settings_.environment) environment_ = pointers_to(*settings_.environment);
    for (const PassedDescriptor& passed : settings_.descriptors)
      sources_.push_back(copy_out_of_the_way(passed.ours));
  }

  /// A byte on the channel means go. An exec closes the channel, and a failed one answers `errno`.
  [[noreturn]] void await_release(const sigset_t& callers_mask) const {
    if (settings_.has_own_group) ::setpgid(0, 0);
    restore_inherited_dispositions();
    ::sigprocmask(SIG_SETMASK, settings_.signal_mask ? &*settings_.signal_mask : &callers_mask,
                  nullptr);
    if (char go = 0; ::read(channel_.number(), &go, 1) == 1) {
      execute();
      const int error = errno;
      ::send(channel_.number(), &error, sizeof(error), MSG_NOSIGNAL);
    }
    ::_exit(127);
  }

 private:
  /// Under a number that no passed descriptor will take.
  Descriptor copy_out_of_the_way(int number) const {
    for (int lowest = STDERR_FILENO + 1;;) {
      Descriptor copy(::fcntl(number, F_DUPFD_CLOEXEC, lowest));
      if (!copy.is_open()) throw InputError::from_errno(name_, "start");
      if (std::ranges::count(settings_.descriptors, copy.number(), &PassedDescriptor::theirs) == 0)
        return copy;
      lowest = copy.number() + 1;
    }
  }

  void execute() const {
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      if (::dup2(sources_[index].number(), settings_.descriptors[index].theirs) < 0) return;
    }
    char* const* environment = settings_.environment ? environment_.data() : environ;
    if (settings_.executable) {
      ::execve(settings_.executable->c_str(), arguments_.data(), environment);
    } else {
      ::execvpe(name_.c_str(), arguments_.data(), environment);
    }
  }

  ProcessSettings settings_;
  std::string name_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  Descriptor channel_;
  std::vector<Descriptor> sources_;
};

}  // namespace

// posix_spawn can neither hold a child back nor make it ignore a signal, so this forks.
ChildProcess::ChildProcess(ProcessSettings settings)
    : name_(settings.executable.value_or(settings.arguments.at(0))),
      has_own_group_(settings.has_own_group) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw InputError::from_errno(name_, "start");
  channel_ = Descriptor(ends[0]);
  const PreparedExec exec(std::move(settings), name_, Descriptor(ends[1]));

  // No handler of ours may run in the child.
  sigset_t all_signals;
  sigset_t mask;
  ::sigfillset(&all_signals);
  ::pthread_sigmask(SIG_SETMASK, &all_signals, &mask);
  pid_ = ::fork();
  if (pid_ == 0) {
    channel_ = Descriptor();
    exec.await_release(mask);
  }
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if (pid_ < 0) throw InputError::from_errno(name_, "start");
}

ChildProcess::~ChildProcess() {
  if (end_) return;
  ::kill(pid_, SIGKILL);
  wait();
}

void ChildProcess::release() {
  errno = try_release();
  if (errno != 0) throw InputError::from_errno(name_, "run");
}

int ChildProcess::try_release() {
  const Descriptor channel = std::exchange(channel_, Descriptor());
  const char go = 1;
  if (::send(channel.number(), &go, 1, MSG_NOSIGNAL) != 1) return errno;
  int error = 0;
  while (::read(channel.number(), &error, sizeof(error)) < 0 && errno == EINTR) {
  }
  return error;
}

std::optional<ProcessEnd> ChildProcess::poll() { return collect(WNOHANG); }

ProcessEnd ChildProcess::wait() { return collect(0).value_or(ProcessEnd{}); }

ProcessEnd ChildProcess::stop(int signal) {
  if (!poll()) ::kill(pid_, signal);
  const auto deadline = std::chrono::steady_clock::now() + time_to_clean_up;
  while (!poll() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(time_between_looks);
  if (!poll()) ::kill(pid_, SIGKILL);
  return wait();
}

std::optional<ProcessEnd> ChildProcess::collect(int wait_options) {
  if (end_) return end_;
  siginfo_t info{};
  int result = 0;
  do {
    result = ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT | wait_options);
  } while (result < 0 && errno == EINTR);
  if (result == 0 && info.si_pid == 0) return std::nullopt;
  // Until the program is reaped, no other process can get its id, which is the group's.
  if (result == 0 && has_own_group_) ::kill(-pid_, SIGKILL);
  return end_ = wait_for(pid_);
}

}  // namespace lbrsim

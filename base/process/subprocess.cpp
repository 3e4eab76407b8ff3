#include "base/process/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/process/argument_pointers.hpp"
#include "base/process/child_process.hpp"

namespace lbrsim {

Subprocess::Subprocess(const std::vector<std::string>& arguments, Group group)
    : name_(arguments.at(0)), group_(group), errors_(open_scratch_file()) {
  auto [reading, child_end] = open_pipe(name_);
  output_ = std::move(reading);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, child_end.number(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors_.number(), STDERR_FILENO);
  std::vector<std::string> words = arguments;
  const std::vector<char*> pointers = pointers_to(words);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  if (group == Group::own) ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  errno = ::posix_spawnp(&pid_, pointers[0], &actions, &attributes, pointers.data(), environ);
  const int error = errno;
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) throw UnavailableError("'" + name_ + "' is not installed, or not on PATH");
  if (error != 0) throw InputError::from_errno(name_, "start");
}

Subprocess::~Subprocess() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  wait();
}

bool Subprocess::has_exited() const {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

Subprocess::End Subprocess::copy_output(const Descriptor& file,
                                        std::chrono::duration<double> most_time,
                                        std::uint64_t most_bytes, const Progress& heartbeat) {
  const auto deadline = std::chrono::steady_clock::now() + most_time;
  std::vector<std::byte> buffer(1U << 16U);
  pollfd waiting{.fd = output_.number(), .events = POLLIN, .revents = 0};
  for (std::uint64_t copied = 0;;) {
    heartbeat(0);
    // The end of the output is not waited for, since a helper left behind may hold the pipe open.
    const bool is_over = has_exited();
    const int pause_ms = waiting.fd < 0 ? 1 : 20;
    if (::poll(&waiting, 1, is_over ? 0 : pause_ms) > 0) {
      const ssize_t count = ::read(waiting.fd, buffer.data(), buffer.size());
      if (count == 0) waiting.fd = -1;
      const auto part = std::span(buffer).first(count > 0 ? static_cast<std::size_t>(count) : 0);
      write_all(file.number(), part, name_ + "'s output");
      copied += part.size();
    } else if (is_over) {
      return End::exited;
    }
    struct stat errors{};
    ::fstat(errors_.number(), &errors);
    if (copied + static_cast<std::uint64_t>(errors.st_size) > most_bytes)
      return End::too_much_output;
    if (!is_over && std::chrono::steady_clock::now() > deadline) return End::out_of_time;
  }
}

int Subprocess::wait() {
  if (pid_ == 0) return exit_code_;
  if (group_ == Group::own) {
    // Until the program is reaped, no other process can get its id, which is the group's.
    siginfo_t info{};
    while (::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT) < 0 &&
           errno == EINTR) {
    }
    ::kill(-pid_, SIGKILL);
  }
  exit_code_ = wait_for(std::exchange(pid_, 0)).status;
  return exit_code_;
}

std::string Subprocess::errors() const {
  InputFile file(errors_, name_ + "'s errors");
  return std::string(text_of(file.read_whole()));
}

}  // namespace lbrsim

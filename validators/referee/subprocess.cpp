#include "validators/referee/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/output_file.hpp"

namespace lbrsim::validators {

Subprocess::Subprocess(const std::vector<std::string>& arguments)
    : name_(arguments.at(0)), errors_(open_scratch_file()) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw InputError::from_errno(name_, "make a pipe");
  output_ = Descriptor(ends[0]);
  const Descriptor child_end(ends[1]);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, child_end.number(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors_.number(), STDERR_FILENO);
  std::vector<std::string> words = arguments;
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t position = 0; position < words.size(); ++position)
    pointers[position] = words[position].data();
  errno = ::posix_spawnp(&pid_, pointers[0], &actions, nullptr, pointers.data(), environ);
  const int error = errno;
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) throw UnavailableError("'" + name_ + "' is not installed, or not on PATH");
  if (error != 0) throw InputError::from_errno(name_, "start");
}

Subprocess::~Subprocess() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  wait();
}

int Subprocess::wait() {
  if (pid_ == 0) return exit_code_;
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return exit_code_;
}

std::string Subprocess::errors() const {
  InputFile file(errors_, name_ + "'s errors");
  return std::string(text_of(file.read_section(0, file.size().value_or(0), "text")));
}

}  // namespace lbrsim::validators

#include "base/process/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/errors.hpp"

namespace lbrsim {
namespace {

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

std::optional<ProcessEnd> reap(pid_t child, int options) {
  int status = 0;
  rusage usage{};
  pid_t result = 0;
  while ((result = ::wait4(child, &status, options, &usage)) < 0 && errno == EINTR) {
  }
  if (result == 0) return std::nullopt;
  if (result < 0) return ProcessEnd{.status = ProcessEnd::unknown_status};
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return ProcessEnd{signal != 0 ? 128 + signal : WEXITSTATUS(status), signal,
                    seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime)};
}

}  // namespace

Pipe open_pipe(std::string_view name) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw InputError::from_errno(name, "make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string ProcessEnd::text() const {
  if (status == unknown_status) return "ended with an unknown status, since SIGCHLD is ignored";
  return signal != 0 ? fmt::format("was ended by signal {} ({})", signal, ::strsignal(signal))
                     : fmt::format("exited with status {}", status);
}

ProcessEnd wait_for(pid_t child) { return reap(child, 0).value_or(ProcessEnd{}); }

std::optional<ProcessEnd> reap_if_ended(pid_t child) { return reap(child, WNOHANG); }

}  // namespace lbrsim

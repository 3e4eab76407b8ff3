#include "base/process/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim {

Subprocess::Subprocess(const std::vector<std::string>& arguments, Group group)
    : name_(arguments.at(0)), errors_(open_scratch_file()) {
  auto [reading, writing] = open_pipe(name_);
  output_ = std::move(reading);
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  child_ = std::make_unique<ChildProcess>(
      ProcessSettings{.arguments = arguments,
                      .descriptors = {{nothing.number(), STDIN_FILENO},
                                      {writing.number(), STDOUT_FILENO},
                                      {errors_.number(), STDERR_FILENO}},
                      .has_own_group = group == Group::own});
  errno = child_->try_release();
  if (errno == ENOENT) throw UnavailableError("'" + name_ + "' is not installed, or not on PATH");
  if (errno != 0) throw InputError::from_errno(name_, "start");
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
    const bool is_over = child_->poll().has_value();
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

std::string Subprocess::errors() const {
  InputFile file(errors_, name_ + "'s errors");
  return std::string(text_of(file.read_whole()));
}

}  // namespace lbrsim

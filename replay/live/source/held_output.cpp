#include "replay/live/source/held_output.hpp"

#include <fcntl.h>

#include <array>
#include <cstdio>

namespace lbrsim::replay {
namespace {

constexpr std::size_t held_output_bytes = 64U << 10U;

}  // namespace

HeldOutput::HeldOutput()
    : nothing_(::open("/dev/null", O_RDONLY | O_CLOEXEC)),
      pipe_(open_pipe("the program's output")) {
  ::fcntl(descriptor(), F_SETFL, O_NONBLOCK);
}

perfdata::CommandStreams HeldOutput::streams() const {
  const int output = ::isatty(STDERR_FILENO) != 0 ? pipe_.writing.number() : STDERR_FILENO;
  return {::isatty(STDIN_FILENO) != 0 ? nothing_.number() : STDIN_FILENO, output, output};
}

void HeldOutput::collect() {
  std::array<char, held_output_bytes> block{};
  const ssize_t count = ::read(descriptor(), block.data(), block.size());
  if (count > 0) text_.append(block.data(), static_cast<std::size_t>(count));
  if (text_.size() <= held_output_bytes) return;
  text_.erase(0, text_.size() - held_output_bytes);
  is_cut_ = true;
}

void HeldOutput::pass_on() {
  collect();
  if (is_cut_) std::fputs("lbrsim: the last 64 KiB of the program's output:\n", stderr);
  std::fwrite(text_.data(), 1, text_.size(), stderr);
}

}  // namespace lbrsim::replay

#include "sim/emulator/tool/sender.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "sim/emulator/launch.hpp"

namespace lbrsim::sim::tool {

Sender::Sender(const Handover& handover) {
  const long opened =
      ::syscall(SYS_open, shared_descriptor_path(handover, handover.messages).c_str(), O_WRONLY);
  // Valgrind takes its share of the highest numbers from the bottom.
  rlimit limit{};
  ::syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  pipe_ = ::syscall(SYS_dup3, opened, limit.rlim_cur - 1, O_CLOEXEC);
  ::syscall(SYS_close, opened);
}

void Sender::send(MessageKind kind, ThreadId thread, Payload first, Payload rest) {
  for (bool is_first = true; is_first || !first.empty() || !rest.empty(); is_first = false) {
    piece_.resize(sizeof(MessageHeader));
    for (Payload* part : {&first, &rest}) {
      const Payload taken = part->first(std::min(part->size(), PIPE_BUF - piece_.size()));
      piece_.insert(piece_.end(), taken.begin(), taken.end());
      *part = part->subspan(taken.size());
    }
    const MessageHeader header{kind, is_first, first.empty() && rest.empty(),
                               static_cast<std::uint32_t>(piece_.size() - sizeof(header)), thread};
    std::ranges::copy(payload_of(header), piece_.begin());
    write_piece();
  }
}

void Sender::write_piece() {
  while (pipe_ >= 0 && ::syscall(SYS_write, pipe_, piece_.data(), piece_.size()) < 0) {
    if (errno == EINTR) continue;
    // Signals are blocked while the tool runs. The program must not get this one afterwards.
    const std::uint64_t broken_pipe = std::uint64_t{1} << (SIGPIPE - 1U);
    const timespec at_once{};
    ::syscall(SYS_rt_sigtimedwait, &broken_pipe, nullptr, &at_once, sizeof(broken_pipe));
    pipe_ = -1;
  }
}

bool Sender::has_reader() const {
  pollfd state{static_cast<int>(pipe_), 0, 0};
  return pipe_ >= 0 && ::syscall(SYS_poll, &state, 1L, 0L) == 0;
}

}  // namespace lbrsim::sim::tool

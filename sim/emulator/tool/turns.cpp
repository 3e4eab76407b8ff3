// Replaces the lock that lets one thread run at a time. With Valgrind's fair one, the wakings for
// each turn grow with the number of waiting threads. This one wakes only the next.

#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "sim/emulator/launch.hpp"
#include "sim/emulator/tool/raw_system_call.hpp"

namespace lbrsim::sim::tool {

/// Threads draw tickets, and are served in their order.
class Turns {
 public:
  void wait() {
    const std::uint32_t ticket = drawn_++;
    std::atomic<std::uint32_t>& called = seat_of(ticket);
    for (std::uint32_t seen = called; seen != ticket; seen = called)
      futex(called, FUTEX_WAIT_PRIVATE, seen);
    holder_ = static_cast<int>(raw_system_call(SYS_gettid));
  }

  void pass_on() {
    holder_ = 0;
    const std::uint32_t ticket = ++served_;
    seat_of(ticket) = ticket;
    if (drawn_ != ticket) futex(seat_of(ticket), FUTEX_WAKE_PRIVATE, 1);
  }

  /// The kernel's id of the thread whose turn it is, or 0.
  int holder() const { return holder_; }

 private:
  static void futex(std::atomic<std::uint32_t>& word, long operation, std::uint32_t value) {
    raw_system_call(SYS_futex, {reinterpret_cast<long>(&word), operation, value});
  }

  std::atomic<std::uint32_t>& seat_of(std::uint32_t ticket) {
    return seats_[ticket % seats_.size()];
  }

  std::atomic<std::uint32_t> drawn_ = 0;
  std::uint32_t served_ = 0;
  std::atomic<int> holder_ = 0;
  /// Each holds the last ticket that was called there. No two waiting threads share one.
  std::array<std::atomic<std::uint32_t>, most_threads> seats_{};
  static_assert(std::has_single_bit(most_threads), "tickets wrap around");
};

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*, misc-use-internal-linkage)
extern "C" {
Turns* __wrap_vgModuleLocal_create_sched_lock() { return new Turns; }
void __wrap_vgModuleLocal_destroy_sched_lock(Turns* turns) { delete turns; }
void __wrap_vgModuleLocal_acquire_sched_lock(Turns* turns) { turns->wait(); }
void __wrap_vgModuleLocal_release_sched_lock(Turns* turns) { turns->pass_on(); }
int __wrap_vgModuleLocal_get_sched_lock_owner(Turns* turns) { return turns->holder(); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-*, misc-use-internal-linkage)

}  // namespace lbrsim::sim::tool

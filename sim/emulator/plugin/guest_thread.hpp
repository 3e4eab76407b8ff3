#pragma once

#include "sim/emulator/plugin/guest_process.hpp"

namespace lbrsim::sim {

/// One emulated thread: its LBR, its true stack, and its counter.
class GuestThread {
 public:
  explicit GuestThread(GuestProcess& process);

  ThreadId id() const { return id_; }
  /// Announces a program's first thread, or a later one.
  void begin_program();
  void begin_thread();

  /// A branch's outcome shows in where the next block starts, so it is recorded then.
  void enter(const Block& block, qemu::Registers& registers);

  void before_syscall(std::int64_t number, const std::array<std::uint64_t, 3>& arguments);
  void after_syscall(std::int64_t number, std::int64_t result);

 private:
  void enter_signal_handler(qemu::Registers& registers);
  void finish_block(Address next, Address stack_pointer);
  void record(Address to, BranchType type) {
    lbr_.record({previous_->last, to, type, false, clock_});
  }
  void take_sample(Address ip, Address stack_pointer);
  void start_period();

  GuestProcess* process_;
  ThreadId id_;
  Random random_;
  Lbr lbr_;
  ShadowStack stack_;
  const Block* previous_ = nullptr;
  Address previous_stack_pointer_{};
  std::optional<Address> before_switch_;
  std::uint64_t clock_ = 0;  // one cycle for each instruction
  std::uint64_t last_sample_ = 0;
  std::uint64_t next_sample_ = 0;
  std::array<std::uint64_t, 3> syscall_arguments_{};
};

}  // namespace lbrsim::sim

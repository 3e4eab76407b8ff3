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
  void enter(const Block& block, qemu::Registers& registers) {
    // Most blocks follow a branch that a call-stack LBR ignores, and end no frame.
    if (needs_look_ || registers.rsp > raw(previous_stack_pointer_) || may_be_signal(registers) ||
        is_due(block)) {
      look_at(block, registers);
    }
    previous_ = &block;
    previous_stack_pointer_ = Address{registers.rsp};
    needs_look_ = block.is_eventful || before_switch_;
    clock_ += block.instructions;
  }

  void before_syscall(std::int64_t number, const std::array<std::uint64_t, 3>& arguments);
  void after_syscall(std::int64_t number, std::int64_t result);

 private:
  /// The kernel passes a handler the context that lies just above its return address.
  static bool may_be_signal(const qemu::Registers& registers) {
    return registers.rdx == registers.rsp + return_address_bytes;
  }
  /// Sampling the block in which the counter overflows gives each block its due share.
  bool is_due(const Block& block) const { return clock_ + block.instructions >= next_sample_; }

  void look_at(const Block& block, qemu::Registers& registers);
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
  bool needs_look_ = false;
  std::optional<Address> before_switch_;
  std::uint64_t clock_ = 0;  // one cycle for each instruction
  std::uint64_t last_sample_ = 0;
  std::uint64_t next_sample_ = 0;
  std::array<std::uint64_t, 3> syscall_arguments_{};
};

}  // namespace lbrsim::sim

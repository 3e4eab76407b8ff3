#pragma once

#include <optional>

#include "sim/emulator/tool/block.hpp"
#include "sim/emulator/tool/sampler.hpp"

namespace lbrsim::sim::tool {

struct Process;

/// Of the thread that calls.
ThreadId own_id();

/// One thread of the program, with its modelled LBR and its true stack.
class TracedThread {
 public:
  /// `parent` is null for the process's first.
  TracedThread(Process& owner, ThreadSlot slot, const TracedThread* parent);

  ThreadId id() const { return id_; }
  const Lbr& ring() const { return lbr_; }

  /// These are called in the thread itself.
  void begin();
  void end();
  /// In the child. `stack` is the one that clone gave it, or zero.
  void begin_after_fork(Address stack);
  /// Reports a change of name, whoever made it.
  void check_name();

  /// Around each stretch in which Valgrind runs the thread's code.
  void start_running();
  void stop_running();
  void before_signal();
  void after_signal();

  /// For a block that is about to run for the first time, and ends in a call: notes and returns the
  /// distance that its return address will have from the next. 0 if that cannot be foreseen.
  std::uint64_t foresee_distance(const Block& block) const;

  // The ends of blocks. These run billions of times, so what is known beforehand is in their types.
  template <LbrMode Mode, BranchType Type>
  void finish_call(GuestState& state, BlockTicket ticket, Address next, SiteTicket site) {
    const auto has_seen = [&](std::uint64_t distance) {
      if (distance == site.seen_distance()) [[likely]]
        return true;
      return ticket.block().site->has_seen(distance);
    };
    state.fuel -= ticket.instructions();
    const std::uint64_t now = clock(state);
    if (state.fuel >= 0 && stack_.try_call(Address{state.machine.guest_RSP}, site.address(),
                                           site.address() + ticket.bytes(), has_seen)) [[likely]] {
      take<Mode>(state, {site.address(), next, Type, false, now});
    } else {
      look_at(state, ticket.block(), next);
    }
  }
  template <LbrMode Mode>
  void finish_return(GuestState& state, BlockTicket ticket, Address next) {
    state.fuel -= ticket.instructions();
    const std::uint64_t now = clock(state);
    if (state.fuel >= 0 &&
        stack_.try_return(Address{state.machine.guest_RSP} - ticket.bytes(), next)) [[likely]] {
      const Address from = Mode == LbrMode::branches ? ticket.block().last : Address{};
      take<Mode>(state, {from, next, BranchType::ret, false, now});
    } else {
      look_at(state, ticket.block(), next);
    }
  }
  template <LbrMode Mode>
  void finish_branch(GuestState& state, const Block& block, Address next) {
    state.fuel -= block.instructions;
    if (state.fuel < 0) {
      look_at(state, block, next);
    } else if (block.is_taken(next)) {
      take<Mode>(state, {block.last, next, block.branch_type, false, clock(state)});
    }
  }
  /// Whether a block that has raised the stack pointer has kept it within its function's frame.
  bool has_stayed_in_frame(const GuestState& state, std::int64_t peak_bytes) const {
    const std::optional<Address> top = stack_.top_slot();
    return top && Address{state.machine.guest_RSP} + static_cast<std::uint64_t>(peak_bytes) <= *top;
  }
  /// Goes through a block instruction by instruction. Its fuel has been taken already.
  [[gnu::noinline]] void look_at(GuestState& state, const Block& block, Address next);
  /// The same for a block that ends in no call, return or indirect jump.
  void look_in_passing(const Block& block);

 private:
  /// The instructions that this thread has run.
  std::uint64_t clock(const GuestState& state) const {
    return fuel_end_ - static_cast<std::uint64_t>(state.fuel);
  }
  /// For a branch in a block that needs no closer look.
  template <LbrMode Mode>
  void take(GuestState& state, const TakenBranch& branch) {
    if constexpr (Mode == LbrMode::branches) {
      take_plain_branch(state, branch);
    } else {
      lbr_.record(branch);
    }
  }
  [[gnu::noinline]] void take_plain_branch(GuestState& state, TakenBranch branch);
  void record(const TakenBranch& branch);
  std::int64_t refuel(std::uint64_t now);
  void set_fuel(std::int64_t fuel) const;
  void stop_at(const GuestState& state, const Block& block, std::size_t instruction);
  void enter_pending_handler();

  Process* process_;
  ThreadSlot slot_;
  ThreadId id_;
  std::optional<ThreadId> parent_;
  ThreadName name_;
  bool keeps_branches_;
  Lbr lbr_;
  Arrival arrival_;
  RecentBranches recent_;
  ShadowStack stack_;
  Sampler sampler_;
  /// The time at which the fuel will be zero; while the thread waits, the present.
  std::uint64_t fuel_end_ = 0;
  /// The stack pointer that a signal found, until its handler has one of its own.
  std::optional<Address> interrupted_;
};

}  // namespace lbrsim::sim::tool

#include "sim/emulator/tool/traced_thread.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <ranges>
#include <utility>

#include "sim/emulator/tool/describe.hpp"
#include "sim/emulator/tool/process.hpp"

namespace lbrsim::sim::tool {
namespace {

/// Valgrind's numbers for the registers, and for the first area behind them.
constexpr int machine_area = 0;
constexpr int fuel_area = 1;

Registers registers_in(const GuestState& state) {
  Registers registers;
  std::memcpy(registers.values.data(), &state.machine.guest_RAX, sizeof(registers.values));
  return registers;
}

Address undo(const RegisterChange& change, Address value, const GuestState& state) {
  return change.log_position == RegisterChange::unlogged
             ? value - static_cast<std::uint64_t>(change.added)
             : state.undo_log[change.log_position];
}

}  // namespace

ThreadId own_id() {
  return {static_cast<std::uint32_t>(::syscall(SYS_getpid)),
          static_cast<std::uint32_t>(::syscall(SYS_gettid))};
}

TracedThread::TracedThread(Process& owner, ThreadSlot slot, const TracedThread* parent)
    : process_(&owner),
      slot_(slot),
      name_(parent == nullptr ? owner.handover.name : parent->name_),
      keeps_branches_(owner.handover.sampling.mode == LbrMode::branches),
      lbr_(owner.handover.ring),
      recent_(lbr_.depth()),
      stack_(owner.evidence, owner.suspended, {}),
      sampler_(owner.handover, owner.handover.seed + owner.threads_started++, owner.sender,
               owner.evidence.sites) {
  if (parent == nullptr) return;
  parent_ = parent->id_;
  lbr_.reset(0, 0);
}

void TracedThread::begin() {
  id_ = own_id();
  stack_ = {process_->evidence, process_->suspended, Address{VG_(get_SP)(slot_)}};
  if (parent_) {
    process_->sender.send(MessageKind::fork, id_, payload_of(*parent_));
  } else {
    ::syscall(SYS_prctl, PR_SET_NAME, name_.data());
    process_->sender.send(MessageKind::exec, id_, payload_of_text(name_.data()));
  }
}

void TracedThread::end() {
  // One that the kernel refused to start has no id.
  if (id_.tid == 0) return;
  if (id_.tid == own_id().tid) check_name();
  process_->sender.send(MessageKind::exit, id_);
}

void TracedThread::begin_after_fork(Address stack) {
  parent_ = std::exchange(id_, own_id());
  process_->sender.send(MessageKind::fork, id_, payload_of(*parent_));
  lbr_.reset(lbr_.top(), fuel_end_);
  arrival_ = {};
  recent_.clear();
  sampler_.start_anew();
  if (raw(stack) != 0) stack_ = {process_->evidence, process_->suspended, stack};
}

void TracedThread::check_name() {
  ThreadName name{};
  ::syscall(SYS_prctl, PR_GET_NAME, name.data());
  if (std::exchange(name_, name) != name)
    process_->sender.send(MessageKind::rename, id_, payload_of_text(name.data()));
}

std::int64_t TracedThread::refuel(std::uint64_t now) {
  constexpr std::uint64_t most_fuel = std::uint64_t{1} << 62U;
  const bool needs_looking = !stack_.is_settled() || sampler_.is_next_branch_sampled();
  fuel_end_ = needs_looking ? now : std::min(sampler_.next_stop(), now + most_fuel);
  return static_cast<std::int64_t>(fuel_end_ - now);
}

void TracedThread::set_fuel(std::int64_t fuel) const {
  VG_(set_shadow_regs_area)(slot_, fuel_area, 0, sizeof(fuel),
                            reinterpret_cast<const UChar*>(&fuel));
}

// The fuel does not stay with Valgrind, which would put it back as it was after a signal handler.
void TracedThread::start_running() {
  enter_pending_handler();
  set_fuel(refuel(fuel_end_));
}

void TracedThread::stop_running() {
  std::uint64_t fuel = 0;
  VG_(get_shadow_regs_area)(slot_, reinterpret_cast<UChar*>(&fuel), fuel_area, 0, sizeof(fuel));
  fuel_end_ -= fuel;
}

void TracedThread::enter_pending_handler() {
  if (interrupted_) stack_.enter_handler(*interrupted_, Address{VG_(get_SP)(slot_)});
  interrupted_.reset();
}

void TracedThread::before_signal() {
  arrival_ = {};
  enter_pending_handler();
  interrupted_ = Address{VG_(get_SP)(slot_)};
}

void TracedThread::after_signal() {
  arrival_ = {};
  Registers registers;
  VG_(get_shadow_regs_area)(slot_, reinterpret_cast<UChar*>(registers.values.data()), machine_area,
                            offset_of(Register::ax), sizeof(registers.values));
  stack_.leave_handler(Address{VG_(get_IP)(slot_)}, registers);
}

std::uint64_t TracedThread::foresee_distance(const Block& block) const {
  const std::optional<Address> top = stack_.top_slot();
  if (!top || !block.peak_bytes || !stack_.is_settled()) return 0;
  // It only lowers the stack pointer, so the peak is at its start.
  const Address slot = Address{VG_(get_SP)(slot_)} - static_cast<std::uint64_t>(*block.peak_bytes);
  if (slot >= *top) return 0;
  block.site->note_distance(*top - slot);
  return *top - slot;
}

void TracedThread::record(const TakenBranch& branch) {
  const BranchFilter& filter = process_->handover.sampling.filter;
  if (filter.keeps(branch)) lbr_.record(branch);
  if (!keeps_branches_) return;
  process_->tally.add(arrival_, branch);
  if (filter.keeps_user_path()) recent_.add(branch);
}

void TracedThread::take_plain_branch(GuestState& state, TakenBranch branch) {
  sampler_.count_branch(branch.clock);
  record(branch);
  if (sampler_.is_next_branch_sampled()) state.fuel = refuel(branch.clock);
}

void TracedThread::look_in_passing(const Block& block) {
  static GuestState copy;
  auto* const bytes = reinterpret_cast<UChar*>(&copy);
  constexpr std::size_t area_bytes = sizeof(copy.machine);
  for (std::size_t area = 0; area < sizeof(copy) / area_bytes; ++area) {
    VG_(get_shadow_regs_area)(slot_, bytes + area * area_bytes, static_cast<int>(area), 0,
                              area_bytes);
  }
  look_at(copy, block, {});
  set_fuel(copy.fuel);
}

void TracedThread::look_at(GuestState& state, const Block& block, Address next) {
  const std::uint64_t now = clock(state);
  const std::uint64_t start = now - block.instructions;
  const Registers registers = registers_in(state);
  const Address last_stack_pointer =
      registers[Register::sp] - static_cast<std::uint64_t>(block.last_step);

  // Before each of the changes, and after the last.
  std::array<Address, 256> stack_pointers;  // NOLINT(*-member-init): only a few are ever used
  stack_pointers[block.changes.size()] = last_stack_pointer;
  for (std::size_t position = block.changes.size(); position-- > 0;) {
    const RegisterChange& change = block.changes[position];
    const Address after = stack_pointers[position + 1];
    stack_pointers[position] = change.name == Register::sp ? undo(change, after, state) : after;
  }
  const auto stop_up_to = [&](std::uint64_t instruction) {
    while (sampler_.next_stop() <= start + instruction)
      stop_at(state, block, sampler_.next_stop() - start);
  };
  for (std::size_t position = 0; position < block.changes.size(); ++position) {
    const RegisterChange& change = block.changes[position];
    if (change.name != Register::sp) continue;
    stop_up_to(change.instruction);
    stack_.move(stack_pointers[position], stack_pointers[position + 1], change.how);
  }
  stop_up_to(block.instructions - 1U);
  if (block.is_taken(next)) {
    // Under PEBS timing, the sample can be of the branch itself.
    sampler_.count_branch(now);
    stop_up_to(block.instructions - 1U);
  }
  stack_.end_block({block.kind, last_stack_pointer, next, block.site, &registers});
  if (block.is_taken(next)) record({block.last, next, block.branch_type, false, now});
  state.fuel = refuel(now);
}

void TracedThread::stop_at(const GuestState& state, const Block& block, std::size_t instruction) {
  Stop stop{.ip = block.address_of(instruction), .registers = registers_in(state)};
  Address& stack_pointer = stop.registers[Register::sp];
  stack_pointer = stack_pointer - static_cast<std::uint64_t>(block.last_step);
  if (block.kind == BlockEnd::Kind::ret) stop.returning_slot = stack_pointer;
  for (const RegisterChange& change : block.changes | std::views::reverse) {
    if (change.instruction < instruction) break;
    stop.registers[change.name] = undo(change, stop.registers[change.name], state);
  }
  // Memory is as the block leaves it, which may have reused a slot that it popped.
  stop.is_stack_as_it_was = !block.lifts_stack_pointer;
  stop.recent_branches = recent_.newest();
  check_name();
  sampler_.stop(stop, id_, lbr_, stack_);
}

}  // namespace lbrsim::sim::tool

#include "sim/emulator/plugin/guest_thread.hpp"

#include <sys/syscall.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t word_bytes = 8;
/// The return address, the kernel's ucontext and the siginfo.
constexpr std::size_t signal_frame_bytes = 8 + 304 + 128;

ThreadId own_id() {
  return {static_cast<std::uint32_t>(::getpid()), static_cast<std::uint32_t>(::gettid())};
}

bool is_fault(std::uint64_t signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

}  // namespace

GuestThread::GuestThread(GuestProcess& process)
    : process_(&process),
      id_(own_id()),
      random_(process.channel().settings().seed + (id_.tid - id_.pid), "sampling"),
      lbr_(process.channel().settings().empty_ring),
      stack_(process.suspended_stacks()) {
  start_period();
}

void GuestThread::begin_program() {
  lbr_ = process_->options().ring.value_or(lbr_);
  process_->channel().send(MessageKind::exec, id_, bytes_of(process_->options().name));
}

void GuestThread::begin_thread() {
  process_->channel().send(MessageKind::fork, id_, bytes_of_value(ThreadId{id_.pid, id_.pid}));
}

// Flattened, since this runs for every call and return of the program.
[[gnu::flatten]] void GuestThread::look_at(const Block& block, qemu::Registers& registers) {
  if (may_be_signal(registers) && process_->is_signal_handler(registers.rdi, block.start)) {
    enter_signal_handler(registers);
  } else if (previous_ != nullptr) {
    finish_block(block.start, Address{registers.rsp});
  }
  if (is_due(block)) take_sample(block.start, Address{registers.rsp});
}

[[gnu::noinline]] void GuestThread::enter_signal_handler(qemu::Registers& registers) {
  // The saved context says where the last block was going.
  const auto& saved = process_->host_pointer<ucontext_t>(registers.rdx)->uc_mcontext.gregs;
  const Address interrupted{static_cast<std::uint64_t>(saved[REG_RIP])};
  const bool stopped_midway =
      previous_ == nullptr ||
      (is_fault(registers.rdi) && interrupted >= previous_->start && interrupted < previous_->end);
  if (!stopped_midway)
    finish_block(interrupted, Address{static_cast<std::uint64_t>(saved[REG_RSP])});

  // QEMU 7.2 misaligns the frame, which crashes a handler that uses SSE.
  if (registers.rsp % 16 != 0) return;
  std::memmove(process_->host_pointer<void>(registers.rsp - word_bytes),
               process_->host_pointer<void>(registers.rsp), signal_frame_bytes);
  for (qemu::Word* pointer : {&registers.rsp, &registers.rsi, &registers.rdx})
    *pointer -= word_bytes;
}

inline void GuestThread::finish_block(Address next, Address stack_pointer) {
  const Block& block = *previous_;
  const bool is_direct = raw(block.target) != 0;
  // QEMU abandons a block, and resumes in its middle, for some atomics and for code that changes.
  const bool was_resumed = next > block.start && next <= block.last && next != block.target;
  if (block.may_switch_stack || before_switch_) [[unlikely]] {
    if (!before_switch_) before_switch_ = previous_stack_pointer_;
    // A page boundary can cut a switch in two, between its push and its return.
    if (block.flow == binary::Flow::next) return;
    stack_.jump(*before_switch_, stack_pointer);
    before_switch_.reset();
  }
  switch (block.flow) {
    case binary::Flow::call:
      if (is_direct ? next != block.target
                    : *process_->host_pointer<Address>(raw(stack_pointer)) != block.end)
        break;
      stack_.settle(stack_pointer + word_bytes);
      // A call to the next instruction only reads the instruction pointer.
      if (next != block.end) stack_.call(block.last, stack_pointer);
      record(next, is_direct ? BranchType::call : BranchType::indirect_call);
      break;
    case binary::Flow::ret:
      if (!was_resumed) record(next, BranchType::ret);
      break;
    case binary::Flow::jump:
      if (!is_direct || next == block.target)
        record(next, is_direct ? BranchType::jump : BranchType::indirect_jump);
      break;
    case binary::Flow::conditional_jump:
      if (next == block.target) record(next, BranchType::conditional);
      break;
    default: break;
  }
  stack_.settle(stack_pointer);
}

void GuestThread::start_period() {
  last_sample_ = next_sample_;
  next_sample_ += process_->channel().settings().sampling.draw_period(random_);
}

[[gnu::noinline]] void GuestThread::take_sample(Address ip, Address stack_pointer) {
  constexpr std::size_t sites_per_message = Channel::max_message_bytes / sizeof(Address) - 1;
  Channel& channel = process_->channel();
  std::uint64_t known = stack_.take_unchanged_count();
  std::vector<Address> sites;
  do {
    sites.clear();
    const auto frames = stack_.frames().subspan(known);
    for (const ShadowFrame& frame : frames.first(std::min(frames.size(), sites_per_message)))
      sites.push_back(frame.site);
    channel.send(MessageKind::stack, id_, bytes_of_value(known), std::as_bytes(std::span(sites)));
    known += sites.size();
  } while (known < stack_.frames().size());
  channel.send(MessageKind::sample, id_,
               bytes_of_value(SampleMessage{ip, stack_pointer, next_sample_ - last_sample_, lbr_}));
  start_period();
}

void GuestThread::before_syscall(std::int64_t number,
                                 const std::array<std::uint64_t, 3>& arguments) {
  syscall_arguments_ = arguments;
  if (number == SYS_execve)
    process_->follow_exec(id_, arguments[0], arguments[1], arguments[2], lbr_);
  if (number == SYS_exit || number == SYS_exit_group)
    process_->channel().send(MessageKind::exit, id_);
}

void GuestThread::after_syscall(std::int64_t number, std::int64_t result) {
  constexpr std::int64_t last_error = -4096;
  if (result < 0 && result > last_error) return;
  const auto [first, second, third] = syscall_arguments_;
  switch (number) {
    case SYS_mmap: process_->forget_mappings(static_cast<std::uint64_t>(result), second); break;
    case SYS_munmap: process_->forget_mappings(first, second); break;
    case SYS_mremap: process_->forget_mappings(static_cast<std::uint64_t>(result), third); break;
    case SYS_rt_sigaction:
      if (second != 0)
        process_->set_signal_handler(first, *process_->host_pointer<Address>(second));
      break;
    case SYS_sigaltstack:
      if (first != 0) {
        const stack_t& stack = *process_->host_pointer<stack_t>(first);
        stack_.set_signal_stack(Address{reinterpret_cast<std::uintptr_t>(stack.ss_sp)},
                                (stack.ss_flags & SS_DISABLE) != 0 ? 0 : stack.ss_size);
      }
      break;
    case SYS_clone:
    case SYS_fork:
    case SYS_vfork:
      if (result != 0) break;
      // In the child, which has its parent's stack and an empty ring.
      process_->channel().send(MessageKind::fork, own_id(), bytes_of_value(id_));
      id_ = own_id();
      lbr_.reset(lbr_.top(), clock_);
      stack_.forget_unchanged();
      // posix_spawn starts its child on a stack of its own.
      if (number == SYS_clone && second != 0) stack_.jump(previous_stack_pointer_, Address{second});
      break;
    default: break;
  }
}

}  // namespace lbrsim::sim

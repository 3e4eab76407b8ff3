#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "sim/case/truth_writer.hpp"
#include "sim/cpu/branch_tally.hpp"
#include "sim/cpu/sample_facts.hpp"
#include "sim/machine/branch_log.hpp"
#include "sim/program/program.hpp"

namespace lbrsim::sim {

struct Kernel;
class ThreadTrace;

/// What a signal saves, and a longjmp restores.
struct Registers {
  OpIndex pc = 0;
  OpIndex pending = 0;
  /// The running function's canonical frame address, less what it has taken by alloca.
  Address frame{};
  Address frame_pointer{};
  std::uint32_t first_loop = 0;  // of the running function, in its context's loops
  std::uint32_t recursion_left = 0;
  bool flag = false;
  /// Progress within a `work` or `syscall` operation; both are zero between operations.
  std::uint64_t work_left = 0;
  std::uint64_t work_total = 0;
};

/// An entry of the true stack. It lives on the heap, so depth costs the host's stack nothing.
struct StackFrame {
  Address site{};  // zero if no call made this frame
  Address caller_frame{};
  OpIndex return_op = 0;
  std::uint32_t first_loop = 0;
  std::uint32_t recursion_left = 0;
  StackId truth = unwritten_stack;
};

/// What a prologue has pushed.
struct SavedFramePointer {
  Address slot{};
  Address value{};
};

struct OpenLoop {
  std::uint64_t iterations_left = 0;
  std::uint64_t first_branch = 0;  // its number in the branch log
};

/// An active `setjmp` or `try`.
struct Handler {
  std::uint64_t name = 0;
  Registers landing;
  std::size_t frame_count = 0;
  std::size_t signal_count = 0;
  std::size_t frame_pointer_count = 0;
};

/// One stack and all that goes with it: a thread's own, or a coroutine's.
struct Context {
  Registers registers;
  std::vector<StackFrame> frames;  // outermost first
  std::vector<OpenLoop> loops;
  std::vector<Handler> handlers;
  std::vector<Registers> interrupted;             // by signals
  std::vector<SavedFramePointer> frame_pointers;  // outermost first
  OpIndex entry = 0;
  Address top{};
};

/// The red zone and the state that the kernel saves below an interrupted frame.
inline constexpr std::uint64_t signal_frame_bytes = 1200;

/// The instruction that is to run next, and the stack pointer before it.
Address ip_of(const Program& program, const Registers& registers);
inline Address stack_pointer_of(const Program& program, const Registers& registers) {
  return registers.frame - program.ops[registers.pc].frame_bytes;
}

/// A thread.
struct Task {
  explicit Task(const Lbr& empty_ring) : lbr(empty_ring), log(empty_ring.depth()) {}

  const Op& next_op() const { return program->ops[running.registers.pc]; }
  bool is_in_kernel() const;
  /// Signals wait for the end of a system call, and of an earlier signal's handler.
  bool accepts_signal() const { return running.interrupted.empty() && !is_in_kernel(); }
  /// Its ring is the task's own, and changes as that runs on.
  Moment where(const Kernel& kernel) const;
  /// Tell the trace, if there is one, that the task is interrupted, and that it runs on.
  void pause_trace() const;
  void resume_trace() const;

  const Program* program = nullptr;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  /// The stacks of its coroutines lie below this.
  Address coroutine_area{};
  Context running;
  /// The contexts that resumed the running one, outermost first.
  std::vector<Context> resumers;
  /// The functions of the coroutines among those and the running one.
  std::set<OpIndex> resumed;
  std::map<OpIndex, Context> suspended;  // coroutines, by their function
  std::vector<std::uint64_t> until_timer;
  /// While the task is switched out, this is the kernel's saved copy.
  Lbr lbr;
  /// Whether the ring may hold calls of a program that the task has left.
  bool has_execed = false;
  BranchLog log;
  Arrival arrival;
  ThreadTrace* trace = nullptr;  // null unless the run is traced
};

}  // namespace lbrsim::sim

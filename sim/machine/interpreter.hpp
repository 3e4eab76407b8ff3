#pragma once

#include <cstdint>
#include <map>

#include "sim/machine/task.hpp"
#include "sim/program/runtime.hpp"

namespace lbrsim::sim {

/// Executes one thread's operations. It keeps the true stack and, beside it, tells the LBR of every
/// taken branch.
class Interpreter {
 public:
  struct Outcome {
    std::uint64_t instructions = 0;
    /// The operation that is left to the machine, which steps over it; null if the budget ran out.
    const Op* trap = nullptr;
    /// Those taken. They are counted only when plain branches are recorded.
    std::uint64_t branches = 0;
  };

  Interpreter(const Scenario& scenario, const Kernel& kernel);

  /// Runs for at most `budget` instructions, and advances `clock` by their cycles. It also stops
  /// after the instruction that uses up `branch_budget`.
  Outcome run(Task& task, std::uint64_t budget, std::uint64_t branch_budget, std::uint64_t& clock);

  /// Interrupts the task as the kernel would: without a branch that the LBR could see.
  void deliver_signal(Task& task, OpIndex handler);

  std::uint64_t steps() const { return steps_; }
  std::uint64_t calls_and_returns() const { return calls_and_returns_; }
  /// The plain branches that all tasks have taken in that program.
  std::vector<TalliedBranch> take_tally(const Program& program) {
    return tallies_[&program].take();
  }

 private:
  Registers& registers() { return task_->running.registers; }
  bool execute(const Op& op);
  void run_work(const Op& op);
  void run_syscall(const Op& op);
  void enter_kernel(const Op& op);
  void record(Address from, Address to, BranchType type, bool mispredicted = false);
  [[gnu::noinline]] void record_plain_branch(TakenBranch branch);
  void take(const Op& op, OpIndex target);
  void branch_if(bool condition, const Op& op);
  void push_frame(const Op& op, Address site, OpIndex return_op);
  void call(const Op& op, OpIndex target);
  OpIndex pop_frame();
  OpenLoop& loop_at(std::uint32_t depth);
  void repeat_loop(const Op& op);
  OpIndex draw_callee(const Op& op);
  OpIndex find_handler(const Op& op);
  void unwind(const Op& op);
  void swap_context();

  const Scenario* scenario_;
  const Kernel* kernel_;
  Random random_;
  bool logs_branches_;
  /// Whether the log has the path that the ring has.
  bool logs_loops_;
  std::map<const Program*, BranchTally> tallies_;
  std::uint64_t steps_ = 0;
  std::uint64_t calls_and_returns_ = 0;

  // Of the current run.
  Task* task_ = nullptr;
  const Op* ops_ = nullptr;
  BranchTally* tally_ = nullptr;
  std::uint64_t budget_ = 0;
  std::uint64_t branch_budget_ = 0;
  /// What was left of `budget_` when the branches ran out.
  std::uint64_t unspent_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace lbrsim::sim

#include "sim/machine/interpreter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/text.hpp"
#include "sim/machine/stack_memory.hpp"
#include "sim/trace/thread_trace.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t misprediction_cycles = 15;
constexpr std::uint64_t coroutine_stack_bytes = std::uint64_t{1} << 20U;
constexpr OpIndex to_resumer = ~OpIndex{0};

}  // namespace

Interpreter::Interpreter(const Scenario& scenario, const Kernel& kernel)
    : scenario_(&scenario),
      kernel_(&kernel),
      random_(scenario.seed, "program"),
      logs_branches_(scenario.sampling.mode == LbrMode::branches),
      logs_loops_(logs_branches_ && scenario.sampling.filter.keeps_user_path()) {}

[[gnu::flatten]] Interpreter::Outcome Interpreter::run(Task& task, std::uint64_t budget,
                                                       std::uint64_t branch_budget,
                                                       std::uint64_t& clock) {
  task_ = &task;
  ops_ = task.program->ops.data();
  budget_ = budget;
  branch_budget_ = branch_budget;
  unspent_ = 0;
  if (logs_branches_) tally_ = &tallies_[task.program];
  clock_ = clock;
  const Op* trap = nullptr;
  task.resume_trace();
  while (budget_ > 0 && trap == nullptr) {
    const Op& op = ops_[registers().pc];
    ++steps_;
    if (op.code == OpCode::work) {
      run_work(op);
    } else if (op.code == OpCode::syscall) {
      enter_kernel(op);
      run_syscall(op);
      task.resume_trace();
    } else {
      --budget_;
      ++clock_;
      if (!execute(op)) trap = &op;
    }
  }
  if (trap != nullptr && trap->code != OpCode::sample) enter_kernel(*trap);
  clock = clock_;
  return {budget - budget_ - unspent_, trap, branch_budget - branch_budget_};
}

/// One instruction. Returns false if it is the machine's to carry out.
inline bool Interpreter::execute(const Op& op) {
  Registers& state = registers();
  Context& context = task_->running;
  switch (op.code) {
    // Those that decide where to go next.
    case OpCode::call: call(op, op.target); return true;
    case OpCode::call_pending: call(op, state.pending); return true;
    case OpCode::ret: take(op, pop_frame()); return true;
    case OpCode::ret_to_pending:
      pop_frame();
      take(op, state.pending);
      return true;
    case OpCode::zero_length_call:
    case OpCode::jump: take(op, op.target); return true;
    case OpCode::jump_pending: take(op, state.pending); return true;
    case OpCode::branch_by_chance: branch_if(random_.draw(op.chance), op); return true;
    case OpCode::branch_if_spent: branch_if(state.recursion_left == 0, op); return true;
    case OpCode::branch_if_flag: branch_if(state.flag, op); return true;
    case OpCode::loop_skip:
      branch_if(loop_at(op.loop_depth - 1).iterations_left == 0, op);
      return true;
    case OpCode::loop_back: repeat_loop(op); return true;
    case OpCode::unwind: unwind(op); return true;
    case OpCode::raise:
      enter_kernel(op);
      ++state.pc;
      deliver_signal(*task_, op.target);
      return true;
    case OpCode::sigreturn:
      enter_kernel(op);
      state = context.interrupted.back();
      context.interrupted.pop_back();
      task_->arrival = {};
      task_->resume_trace();
      return true;

    // Those that go on to the next operation.
    case OpCode::plain: break;
    case OpCode::loop_enter:
      loop_at(op.loop_depth) = {random_.draw(op.amount), task_->log.count()};
      break;
    case OpCode::select: state.pending = op.target; break;
    case OpCode::select_weighted: state.pending = draw_callee(op); break;
    case OpCode::select_entry: state.pending = context.entry; break;
    case OpCode::select_handler: state.pending = find_handler(op); break;
    case OpCode::select_resumer: state.pending = to_resumer; break;
    case OpCode::push_handler:
      state.flag = false;
      context.handlers.push_back({op.amount.low, state, context.frames.size(),
                                  context.interrupted.size(), context.frame_pointers.size()});
      context.handlers.back().landing.pc = op.target;
      break;
    case OpCode::drop_handlers:
      context.handlers.resize(context.handlers.size() - op.amount.low);
      break;
    case OpCode::swap_context: swap_context(); break;
    default:
      if (!change_frame(op, *task_, random_, *scenario_)) return false;
  }
  ++state.pc;
  return true;
}

inline void Interpreter::run_work(const Op& op) {
  Registers& state = registers();
  if (state.work_left == 0) state.work_left = state.work_total = random_.draw(op.amount);
  const std::uint64_t count = std::min(state.work_left, budget_);
  state.work_left -= count;
  budget_ -= count;
  clock_ += count;
  if (state.work_left == 0) ++state.pc;
}

void Interpreter::run_syscall(const Op& op) {
  Registers& state = registers();
  if (!scenario_->sampling.kernel) {
    // The counter stands still in the kernel, but time goes on.
    clock_ += 1 + random_.draw(op.amount);
    --budget_;
    ++state.pc;
    return;
  }
  // Call-stack mode is for user space alone, but plain -b follows the kernel too.
  if (logs_branches_ && state.work_left == 0) {
    record(op.address, kernel_->entry, BranchType::syscall);
    record(kernel_->call->address, kernel_->work->address, BranchType::call);
  }
  run_work(op);
  if (logs_branches_ && state.work_left == 0) {
    record(kernel_->ret->address, kernel_->sysret->address, BranchType::ret);
    record(kernel_->sysret->address, op.address + op.length, BranchType::sysret);
  }
}

void Interpreter::enter_kernel(const Op& op) {
  if (task_->trace != nullptr) task_->trace->leave_user_space(op.address, true);
}

inline void Interpreter::record(Address from, Address to, BranchType type, bool mispredicted) {
  const TakenBranch branch{from, to, type, mispredicted, clock_};
  if (logs_branches_) {
    record_plain_branch(branch);
  } else {
    task_->lbr.record(branch);
  }
}

void Interpreter::record_plain_branch(TakenBranch branch) {
  tally_->add(task_->arrival, branch);
  if (--branch_budget_ == 0) unspent_ = std::exchange(budget_, 0);
  if (!scenario_->sampling.filter.keeps(branch)) return;
  task_->lbr.record(branch);
  task_->log.add(branch);
}

inline void Interpreter::take(const Op& op, OpIndex target) {
  const bool mispredicted = random_.draw(op.mispredict);
  record(op.address, ops_[target].address, op.branch_type, mispredicted);
  if (task_->trace != nullptr) [[unlikely]] {
    task_->trace->branch(
        {{op.address, ops_[target].address, op.branch_type, mispredicted, clock_}, op.length});
  }
  if (mispredicted) clock_ += misprediction_cycles;
  registers().pc = target;
}

inline void Interpreter::branch_if(bool condition, const Op& op) {
  if (condition) {
    take(op, op.target);
    return;
  }
  if (task_->trace != nullptr) task_->trace->fall_through();
  // A branch that is not taken leaves no entry, but costs as much when it was mispredicted.
  if (random_.draw(op.mispredict)) clock_ += misprediction_cycles;
  ++registers().pc;
}

inline void Interpreter::push_frame(const Op& op, Address site, OpIndex return_op) {
  Registers& state = registers();
  std::vector<StackFrame>& frames = task_->running.frames;
  if (frames.size() >= limits::stack_depth) [[unlikely]] {
    scenario_->fail(op.place,
                    fmt::format("the stack is more than {} calls deep; to bound a recursion, "
                                "use 'recurse' and start it with a 'depth'",
                                with_separators(limits::stack_depth)));
  }
  frames.push_back({site, state.frame, return_op, state.first_loop, state.recursion_left});
  state.frame = state.frame - op.frame_bytes;
  state.first_loop += op.loop_depth;
}

inline void Interpreter::call(const Op& op, OpIndex target) {
  Registers& state = registers();
  push_frame(op, op.address, state.pc + 1);
  if (op.recursion == Recursion::spend) --state.recursion_left;
  if (op.recursion == Recursion::start) {
    state.recursion_left = static_cast<std::uint32_t>(random_.draw(op.amount) - 1);
  }
  ++calls_and_returns_;
  take(op, target);
}

inline OpIndex Interpreter::pop_frame() {
  Registers& state = registers();
  std::vector<StackFrame>& frames = task_->running.frames;
  const StackFrame frame = frames.back();
  frames.pop_back();
  state.frame = frame.caller_frame;
  state.first_loop = frame.first_loop;
  state.recursion_left = frame.recursion_left;
  ++calls_and_returns_;
  return frame.return_op;
}

inline OpenLoop& Interpreter::loop_at(std::uint32_t depth) {
  std::vector<OpenLoop>& loops = task_->running.loops;
  const std::size_t position = std::size_t{registers().first_loop} + depth;
  if (position >= loops.size()) loops.resize(position + 1);
  return loops[position];
}

inline void Interpreter::repeat_loop(const Op& op) {
  OpenLoop& loop = loop_at(op.loop_depth - 1);
  const bool again = --loop.iterations_left > 0;
  branch_if(again, op);
  if (!logs_loops_) return;
  if (again) {
    task_->log.mark_back_edge(loop.first_branch);
  } else {
    task_->log.mark_loop_end(op.address, loop.first_branch);
  }
}

OpIndex Interpreter::draw_callee(const Op& op) {
  const auto choices =
      std::span(task_->program->choices).first(op.amount.high + 1).subspan(op.amount.low);
  const std::uint64_t draw = random_.below(choices.back().weight_so_far);
  return std::ranges::upper_bound(choices, draw, {}, &WeightedChoice::weight_so_far)->target;
}

OpIndex Interpreter::find_handler(const Op& op) {
  const std::vector<Handler>& handlers = task_->running.handlers;
  for (std::size_t position = handlers.size(); position > 0;) {
    if (handlers[--position].name == op.amount.low) return static_cast<OpIndex>(position);
  }
  scenario_->fail(op.place,
                  op.amount.low == exception_handler
                      ? "this 'throw' ran with no 'try' around it on its stack"
                      : "this 'longjmp' ran outside the 'do' of any 'setjmp' with its name");
}

void Interpreter::unwind(const Op& op) {
  Context& context = task_->running;
  const Handler handler = context.handlers.at(registers().pending);
  context.handlers.resize(registers().pending);
  context.frames.resize(handler.frame_count);
  context.interrupted.resize(handler.signal_count);
  context.frame_pointers.resize(handler.frame_pointer_count);
  registers() = handler.landing;
  registers().flag = true;
  take(op, handler.landing.pc);
}

void Interpreter::swap_context() {
  Task& task = *task_;
  const Registers state = registers();
  const Place place = ops_[task.running.frames.back().return_op - 1].place;
  if (state.pending == to_resumer) {
    if (task.resumers.empty()) scenario_->fail(place, "this 'yield' ran outside any coroutine");
    const OpIndex entry = task.running.entry;
    task.suspended[entry] = std::exchange(task.running, std::move(task.resumers.back()));
    task.resumers.pop_back();
    task.resumed.erase(entry);
  } else {
    task.resumers.push_back(std::move(task.running));
    if (!task.resumed.insert(state.pending).second) {
      scenario_->fail(place, "this 'resume' names a coroutine that is already running");
    }
    if (auto found = task.suspended.extract(state.pending)) {
      task.running = std::move(found.mapped());
    } else {
      const std::size_t number = task.suspended.size() + task.resumers.size();
      const Address top = task.coroutine_area - number * coroutine_stack_bytes;
      task.running = {.registers = {.frame = top - sizeof(Address)},
                      .frames = {{.caller_frame = top, .return_op = task.program->coroutine_start}},
                      .entry = state.pending,
                      .top = top};
    }
  }
  registers().pc = state.pc;
}

void Interpreter::deliver_signal(Task& task, OpIndex handler) {
  task_ = &task;
  task.pause_trace();
  task.arrival = {};
  Registers& state = registers();
  task.running.interrupted.push_back(state);
  const Op& interrupted = task.program->ops[state.pc];
  // The handler's "caller" is the trampoline, whose own frame is the one that the kernel builds.
  state.frame = state.frame - signal_frame_bytes;
  const Address below_interrupted = state.frame - interrupted.frame_bytes;
  push_frame(interrupted, Address{}, task.program->signal_return);
  task.running.frames.back().caller_frame = below_interrupted + sizeof(Address);
  state.pc = handler;
  state.work_left = 0;
  task.resume_trace();
}

}  // namespace lbrsim::sim

#include "sim/machine/task.hpp"

#include "sim/program/runtime.hpp"
#include "sim/trace/thread_trace.hpp"

namespace lbrsim::sim {
namespace {

Address address_within(const Op& work, const Registers& registers) {
  if (registers.work_left == 0) return work.address;
  const std::uint64_t instructions = work.length / work_instruction_bytes;
  const std::uint64_t done = registers.work_total - registers.work_left;
  return work.address + done * instructions / registers.work_total * work_instruction_bytes;
}

}  // namespace

Address ip_of(const Program& program, const Registers& registers) {
  return address_within(program.ops[registers.pc], registers);
}

bool Task::is_in_kernel() const {
  return running.registers.work_left > 0 && next_op().code == OpCode::syscall;
}

Moment Task::where(const Kernel& kernel) const {
  const Registers& state = running.registers;
  const Address stack_pointer = stack_pointer_of(*program, state);
  if (!is_in_kernel()) return {ip_of(*program, state), stack_pointer, &lbr};
  return {next_op().address + next_op().length,
          stack_pointer,
          &lbr,
          {address_within(*kernel.work, state), kernel.sysret->address}};
}

void Task::pause_trace() const {
  if (trace != nullptr) trace->leave_user_space(ip_of(*program, running.registers), false);
}

void Task::resume_trace() const {
  if (trace != nullptr && !is_in_kernel())
    trace->enter_user_space(ip_of(*program, running.registers));
}

}  // namespace lbrsim::sim

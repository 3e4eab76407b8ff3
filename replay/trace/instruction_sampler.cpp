#include "replay/trace/instruction_sampler.hpp"

#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {

void InstructionSampler::run_up_to(const TraceEvent& event, const TakeSample& take) {
  using Kind = TraceEvent::Kind;
  if (event.kind == Kind::buffer) return;
  const TracedThread& thread = *event.thread;
  if (event.kind == Kind::exit) {
    positions_.erase(thread.tid);
    if (!thread.cpu_number) counters_.erase(thread.tid);
    return;
  }
  const TracedBranch& branch = event.branch;
  Address address = std::exchange(positions_[thread.tid], branch.to.address);
  if (event.kind != Kind::branch || raw(address) == 0) return;
  Counter& counter = counters_[thread.cpu_number.value_or(thread.tid)];
  while (address <= branch.from.address) {
    const TracedInstruction& instruction = thread.code->instruction_at(address);
    const bool is_last = address == branch.from.address;
    // An interrupt comes before its instruction. BTS does not mark one, but it is no system call.
    const bool is_interrupted = is_last && (branch.type == BranchType::interrupt ||
                                            (branch.ends() && branch.type == BranchType::unknown &&
                                             instruction.type != BranchType::syscall));
    const bool runs_on =
        instruction.type == BranchType::unknown || instruction.type == BranchType::conditional;
    if (instruction.length == 0 || is_interrupted || (!is_last && !runs_on)) return;
    if (counter.period == 0) counter.period = draw_period_();
    if (++counter.counted == counter.period) {
      counter.counted = 0;
      take({address, &instruction.place}, std::exchange(counter.period, 0));
    }
    address = address + instruction.length;
  }
}

}  // namespace lbrsim::replay

#include "replay/trace/instruction_sampler.hpp"

#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {

void InstructionSampler::run_up_to(const TraceEvent& event, const TakeSample& take) {
  using Kind = TraceEvent::Kind;
  if (event.kind == Kind::buffer) return;
  if (event.kind == Kind::exit) {
    counters_.erase(event.thread->tid);
    return;
  }
  Counter& counter = counters_[event.thread->tid];
  const TracedBranch& branch = event.branch;
  Address address = std::exchange(counter.position, branch.to.address);
  if (event.kind != Kind::branch || raw(address) == 0) return;
  while (address <= branch.from.address) {
    const TracedInstruction& instruction = event.thread->code->instruction_at(address);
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

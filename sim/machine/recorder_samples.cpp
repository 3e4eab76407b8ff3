#include <ranges>

#include "sim/machine/recorder.hpp"
#include "sim/machine/stack_memory.hpp"
#include "sim/trace/thread_trace.hpp"

// The part of the recorder that writes samples and their truth.

namespace lbrsim::sim {
namespace {

/// The return addresses of the task's calls, innermost first.
std::vector<Address> true_chain_of(const Task& task) {
  std::vector<Address> chain;
  for (const StackFrame& frame : std::views::reverse(task.running.frames)) {
    if (chain.size() == PERF_MAX_STACK_DEPTH) break;
    if (raw(frame.site) != 0) chain.push_back(task.program->ops[frame.return_op].address);
  }
  return chain;
}

}  // namespace

void Recorder::read_stack(Task& task, Snapshot& snapshot) {
  code_.check_is_open(task);
  if (observer_ == nullptr) {
    snapshot.stack = case_.truth().stack_of(std::span(task.running.frames));
    return;
  }
  snapshot.true_calls.clear();
  for (const StackFrame& frame : std::views::reverse(task.running.frames)) {
    if (raw(frame.site) != 0) snapshot.true_calls.push_back(frame.site);
  }
}

void Recorder::note_before(Task& task, Snapshot& snapshot) {
  note_after(task, snapshot);
  if (driver_.ip_is_precise() && !tracer_) read_stack(task, snapshot);
}

void Recorder::note_after(const Task& task, Snapshot& snapshot) const {
  snapshot.tid = task.tid;
  snapshot.where = task.where(*kernel_);
  if (!driver_.entries_are_precise()) return;
  snapshot.where.ring = &snapshot.ring.emplace(task.lbr);
  if (scenario_->sampling.mode == LbrMode::branches)
    snapshot.history = task.log.history(task.lbr.depth());
}

Interruption Recorder::interrupt(const Task& task, bool wants_chain, std::size_t copy_bytes) const {
  Interruption where{task.where(*kernel_)};
  where.registers[Interruption::frame_pointer] = raw(task.running.registers.frame_pointer);
  const StackMemory memory(task);
  if (wants_chain) {
    where.frame_chain =
        driver_.sampling().true_callchain ? true_chain_of(task) : memory.frame_chain();
  }
  if (copy_bytes > 0) where.stack = memory.copy(copy_bytes);
  return where;
}

void Recorder::emit_with_truth(const perfdata::Sample& sample, Address ip, const Snapshot& truth) {
  round_has_records_ = true;
  emit(sample, truth.true_calls);
  if (observer_ == nullptr)
    case_.truth().write(TrueSample{sample.time, ip, sample.pid, sample.tid, truth.stack});
}

void Recorder::note_traced_moment(Task& task) {
  ++sample_count_;
  if (task.trace->is_in_gap()) {
    ++lost_count_;
    return;
  }
  // A trace has no exact clock, so a moment is known by the branches that came before it.
  case_.truth().write(TrueSample{task.trace->branch_count(), task.where(*kernel_).user_ip, task.pid,
                                 task.tid, case_.truth().stack_of(std::span(task.running.frames))});
}

void Recorder::note_sample(Task& task, const Snapshot* before, const Snapshot* after,
                           perfdata::Stamp at, std::uint64_t period) {
  const Sampling& sampling = driver_.sampling();
  if (task.trace != nullptr) {
    note_traced_moment(task);
    return;
  }
  if (losses_.draw(sampling.lost)) {
    ++unreported_losses_;
    return;
  }
  if (unreported_losses_ > 0) {
    lost_count_ += unreported_losses_;
    emit(perfdata::Lost{stamp(task, at), std::exchange(unreported_losses_, 0)});
  }
  const bool is_early = before != nullptr && before->tid == task.tid && driver_.ip_is_precise();
  const Snapshot* latest = after != nullptr ? after : before;
  SampleFacts facts = SampleFacts::at_once(interrupt(
      task, sampling.has_frame_chain(), sampling.has_stack_copy() ? sampling.copy_bytes : 0));
  if (is_early) {
    facts.before = before->where;
    facts.after = latest->where;
  } else {
    read_stack(task, snapshot_);
  }
  CallCheck holds_call;
  if (code_.may_have_changed(task))
    holds_call = [&](Address from) { return code_.holds_call(task, from); };
  perfdata::Sample sample = driver_.make_sample(stamp(task, at), facts, holds_call);
  sample.period = period;
  emit_with_truth(sample, facts.before.user_ip, is_early ? *before : snapshot_);
  ++sample_count_;
  if (observer_ != nullptr || sampling.mode != LbrMode::branches ||
      !sampling.filter.keeps_user_path())
    return;
  // Unlike the stack, a history is the truth about the ring.
  case_.truth().write(is_early && driver_.entries_are_precise()
                          ? latest->history
                          : task.log.history(task.lbr.depth()));
}

void Recorder::note_anchor(Task& task, perfdata::Stamp at) {
  read_stack(task, snapshot_);
  const Interruption where = interrupt(task, false, driver_.sampling().anchor_bytes);
  emit_with_truth(driver_.make_anchor(stamp(task, at), where), where.user_ip, snapshot_);
}

}  // namespace lbrsim::sim

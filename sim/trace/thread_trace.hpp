#pragma once

#include <utility>

#include "sim/trace/trace_queue.hpp"

namespace lbrsim::sim {

/// What one thread id gives to a trace, whichever queue that goes to at the moment.
class ThreadTrace {
 public:
  void write_to(TraceQueue& queue) { queue_ = &queue; }

  /// These two do nothing if the thread is already in user space, or already out of it.
  void enter_user_space(Address ip) {
    if (!std::exchange(is_in_user_space_, true)) count(queue_->begin(ip));
  }
  void leave_user_space(Address ip, bool is_system_call) {
    if (std::exchange(is_in_user_space_, false)) count(queue_->end(ip, is_system_call));
  }
  void branch(const RetiredBranch& branch) { count(queue_->branch(branch)); }
  void fall_through() { queue_->fall_through(); }

  /// What a decoder will find so far, each begin and end included.
  std::uint64_t branch_count() const { return branch_count_; }
  /// A thread that enters the kernel in a gap stays in it, even if it moves to another CPU.
  bool is_in_gap() const { return was_untraced_ || queue_->is_in_gap(); }

 private:
  void count(bool is_traced) {
    branch_count_ += is_traced ? 1 : 0;
    was_untraced_ = !is_traced;
  }

  TraceQueue* queue_ = nullptr;
  bool is_in_user_space_ = false;
  bool was_untraced_ = false;
  std::uint64_t branch_count_ = 0;
};

}  // namespace lbrsim::sim

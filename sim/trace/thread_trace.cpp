#include "sim/trace/thread_trace.hpp"

#include <utility>

namespace lbrsim::sim {

ThreadTrace::ThreadTrace(const TraceRequest& request, perfdata::Writer& capture,
                         const std::optional<std::uint64_t>& clock)
    : request_(&request),
      capture_(&capture),
      clock_(&clock),
      encoder_(request.kind == perfdata::TraceKind::bts ? make_bts_encoder() : make_pt_encoder()) {}

void ThreadTrace::start_thread(std::uint32_t pid, std::uint32_t tid, std::uint32_t queue) {
  pid_ = pid;
  next_buffer_ = {.queue = queue, .tid = tid};
}

void ThreadTrace::enter_user_space(Address ip) {
  if (std::exchange(is_in_user_space_, true) || is_in_gap()) return;
  encoder_->begin(ip);
  count_branch();
}

void ThreadTrace::leave_user_space(Address ip, bool is_system_call) {
  if (!std::exchange(is_in_user_space_, false) || is_in_gap()) return;
  encoder_->end(ip, is_system_call);
  count_branch();
}

void ThreadTrace::branch(const RetiredBranch& branch) {
  if (is_in_gap()) {
    if (--left_to_lose_ > 0) return;
    encoder_->begin(branch.to);
    count_branch();
    return;
  }
  if (in_buffer_ >= request_->buffer_branches) write_buffer(false);
  encoder_->branch(branch);
  count_branch();
  // A decoder sees a foreseeable branch only on its way to a later packet, so no gap follows one.
  if (request_->lost_branches == 0 || since_gap_ < request_->kept_branches ||
      branch.is_foreseeable()) {
    return;
  }
  since_gap_ = 0;
  left_to_lose_ = request_->lost_branches;
  if (!encoder_->overflow()) write_buffer(true);
}

void ThreadTrace::fall_through() {
  if (!is_in_gap()) encoder_->fall_through();
}

void ThreadTrace::start_program() {
  finish_program();
  std::optional<std::uint64_t> time = *clock_;
  if (time) ++*time;
  encoder_->restart(time);
  left_to_lose_ = 0;
}

void ThreadTrace::count_branch() {
  ++branch_count_;
  ++in_buffer_;
  ++since_gap_;
}

void ThreadTrace::write_buffer(bool loses_what_follows) {
  const ByteWriter content = encoder_->take();
  if (content.size() == 0) return;
  next_buffer_.content = content.bytes();
  ByteWriter records;
  encode_trace_buffer(next_buffer_, pid_, *clock_, loses_what_follows, records);
  capture_->write_stored(records.bytes());
  next_buffer_.offset += round_up(content.size(), sizeof(std::uint64_t));
  in_buffer_ = 0;
}

}  // namespace lbrsim::sim

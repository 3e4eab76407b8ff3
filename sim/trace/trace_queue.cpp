#include "sim/trace/trace_queue.hpp"

#include <algorithm>
#include <utility>

namespace lbrsim::sim {

TraceQueue::TraceQueue(const TraceRequest& request, Write write)
    : request_(&request),
      write_(std::move(write)),
      encoder_(request.kind == perfdata::TraceKind::bts
                   ? make_bts_encoder()
                   : make_pt_encoder(request.switches != perfdata::SwitchRecords::none)) {}

void TraceQueue::restart(std::optional<std::uint64_t> time) {
  encoder_->restart(time);
  left_to_lose_ = 0;
}

bool TraceQueue::begin(Address ip) {
  if (is_in_gap()) return false;
  encoder_->begin(ip);
  count_branch();
  return true;
}

bool TraceQueue::end(Address ip, bool is_system_call) {
  if (is_in_gap()) return false;
  encoder_->end(ip, is_system_call);
  count_branch();
  return true;
}

bool TraceQueue::branch(const RetiredBranch& branch) {
  follow_clock(branch.clock);
  if (is_in_gap()) {
    --left_to_lose_;
    return begin(branch.to);
  }
  if (in_buffer_ >= request_->buffer_branches) write_buffer(false);
  encoder_->branch(branch);
  count_branch();
  // A decoder sees a foreseeable branch only on its way to a later packet, so no gap follows one.
  if (request_->lost_branches > 0 && since_gap_ >= request_->kept_branches &&
      !branch.is_foreseeable()) {
    since_gap_ = 0;
    left_to_lose_ = request_->lost_branches;
    if (!encoder_->overflow()) write_buffer(true);
  }
  return true;
}

void TraceQueue::fall_through() {
  if (!is_in_gap()) encoder_->fall_through();
}

void TraceQueue::follow_clock(std::uint64_t clock) {
  clock_ = std::max(clock_, clock);
  encoder_->pass_time(time());
}

void TraceQueue::wait_until(std::uint64_t time) {
  if (time > clock_ + kernel_time_) kernel_time_ = time - clock_;
  follow_clock(clock_);
}

void TraceQueue::count_branch() {
  ++in_buffer_;
  ++since_gap_;
}

void TraceQueue::write_buffer(bool loses_what_follows) {
  const ByteWriter content = encoder_->take();
  if (content.size() == 0) return;
  next_buffer_.content = content.bytes();
  write_(next_buffer_, loses_what_follows);
  next_buffer_.offset += round_up(content.size(), sizeof(std::uint64_t));
  in_buffer_ = 0;
}

}  // namespace lbrsim::sim

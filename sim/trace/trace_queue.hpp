#pragma once

#include <functional>
#include <memory>

#include "sim/trace/trace_encoder.hpp"
#include "sim/trace/trace_request.hpp"

namespace lbrsim::sim {

/// The trace of one thread or one CPU on its way into a capture: cut into buffers, and with the
/// gaps that were asked for.
class TraceQueue {
 public:
  using Write = std::function<void(const perfdata::TraceBuffer&, bool loses_what_follows)>;

  TraceQueue(const TraceRequest& request, Write write);

  /// Gives the buffers that follow a new place in the capture.
  void open(const perfdata::TraceBuffer& first) { next_buffer_ = first; }
  /// See TraceEncoder::restart. It ends a gap too.
  void restart(std::optional<std::uint64_t> time);
  void switch_on() { encoder_->switch_on(); }
  void flush() { write_buffer(false); }

  /// These three return whether a decoder will find a branch for it.
  bool begin(Address ip);
  bool end(Address ip, bool is_system_call);
  bool branch(const RetiredBranch& branch);
  void fall_through();
  bool is_in_gap() const { return left_to_lose_ > 0; }

  /// The time of a CPU's trace is the machine's clock, and all that the kernel has been given on
  /// top of it: the machine switches, forks and execs in no time, which no timestamp could place.
  std::uint64_t time() const { return clock_ + kernel_time_; }
  void follow_clock(std::uint64_t clock);
  void wait_until(std::uint64_t time);

 private:
  void count_branch();
  void write_buffer(bool loses_what_follows);

  const TraceRequest* request_;
  Write write_;
  std::unique_ptr<TraceEncoder> encoder_;
  perfdata::TraceBuffer next_buffer_;
  std::uint64_t in_buffer_ = 0;
  std::uint64_t since_gap_ = 0;
  std::uint64_t left_to_lose_ = 0;
  std::uint64_t clock_ = 0;
  std::uint64_t kernel_time_ = 0;
};

}  // namespace lbrsim::sim

#pragma once

#include <memory>

#include "perfdata/write/writer.hpp"
#include "sim/trace/trace_encoder.hpp"
#include "sim/trace/trace_request.hpp"

namespace lbrsim::sim {

/// The trace of one thread id on its way into a capture: cut into buffers, and with the gaps that
/// were asked for.
class ThreadTrace {
 public:
  /// `clock` is the time of the latest record. It is empty if the capture has no times.
  ThreadTrace(const TraceRequest& request, perfdata::Writer& capture,
              const std::optional<std::uint64_t>& clock);

  /// Starts the trace of a new thread, which has a queue of its own even if its id was used before.
  void start_thread(std::uint32_t pid, std::uint32_t tid, std::uint32_t queue);

  /// These two do nothing if the thread is already in user space, or already out of it.
  void enter_user_space(Address ip);
  void leave_user_space(Address ip, bool is_system_call);
  void branch(const RetiredBranch& branch);
  void fall_through();

  /// Ends the program before, if any. All of the new one is dated a nanosecond from now.
  void start_program();
  /// Writes out what is left of a program that has ended.
  void finish_program() { write_buffer(false); }

  /// What a decoder will find so far, each begin and end included.
  std::uint64_t branch_count() const { return branch_count_; }
  bool is_in_gap() const { return left_to_lose_ > 0; }

 private:
  void count_branch();
  void write_buffer(bool loses_what_follows);

  const TraceRequest* request_;
  perfdata::Writer* capture_;
  const std::optional<std::uint64_t>* clock_;
  std::unique_ptr<TraceEncoder> encoder_;
  perfdata::TraceBuffer next_buffer_;
  std::uint32_t pid_ = 0;
  bool is_in_user_space_ = false;
  std::uint64_t branch_count_ = 0;
  std::uint64_t in_buffer_ = 0;
  std::uint64_t since_gap_ = 0;
  std::uint64_t left_to_lose_ = 0;
};

}  // namespace lbrsim::sim

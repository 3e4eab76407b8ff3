#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "perfdata/write/writer.hpp"
#include "sim/machine/task.hpp"
#include "sim/trace/trace_request.hpp"

namespace lbrsim::sim {

/// Plays the kernel and `perf record` for a run that is traced: it gives each task a queue to write
/// to, and the records a place among the buffers.
class TraceSession {
 public:
  TraceSession() = default;
  TraceSession(const TraceSession&) = delete;
  TraceSession& operator=(const TraceSession&) = delete;
  virtual ~TraceSession() = default;

  virtual perfdata::Metadata metadata() const = 0;
  /// `capture` has that metadata, and outlives the run.
  virtual void start(perfdata::Writer& capture) = 0;

  /// `at` has the machine's time and the CPU. The result has the time and the event for the records
  /// that tell of the change.
  virtual perfdata::Stamp note_exec(Task& task, perfdata::Stamp at) = 0;
  virtual perfdata::Stamp note_fork(Task& child, perfdata::Stamp at) = 0;
  virtual perfdata::Stamp note_exit(const Task& task, perfdata::Stamp at) = 0;
  /// The task is about to run a slice.
  virtual void note_slice(Task& /*task*/, perfdata::Stamp /*at*/) {}
  /// Returns whether it has written records in this round.
  virtual bool end_round() { return false; }
  virtual void finish() = 0;
};

/// `request` must outlive the result.
std::unique_ptr<TraceSession> make_trace_session(const TraceRequest& request,
                                                 const std::vector<Program>& programs,
                                                 unsigned cores, std::string_view cpuid);
/// The one that it makes if the request names switch records.
std::unique_ptr<TraceSession> make_cpu_session(const TraceRequest& request, unsigned cores,
                                               std::string_view cpuid);

}  // namespace lbrsim::sim

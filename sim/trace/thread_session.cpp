#include <algorithm>
#include <map>

#include "sim/trace/thread_trace.hpp"
#include "sim/trace/trace_session.hpp"

namespace lbrsim::sim {
namespace {

/// Without times perf decodes Intel PT at a thread's exit, and so after an exec with the wrong
/// code.
bool needs_times(const TraceRequest& request, const std::vector<Program>& programs) {
  const auto has_exec = [](const Program& program) {
    return std::ranges::find(program.ops, OpCode::exec, &Op::code) != program.ops.end();
  };
  return request.kind == perfdata::TraceKind::intel_pt && std::ranges::any_of(programs, has_exec);
}

/// As `perf record --per-thread`. If there are times, all of a program has that of its start.
class ThreadSession final : public TraceSession {
 public:
  ThreadSession(const TraceRequest& request, bool is_timed, unsigned cores)
      : request_(&request), cores_(cores) {
    if (is_timed) clock_ = 0;
  }

  perfdata::Metadata metadata() const override {
    perfdata::Metadata metadata = trace_metadata(request_->kind, clock_.has_value());
    metadata.cpu_count = cores_;
    return metadata;
  }

  void start(perfdata::Writer& capture) override {
    capture_ = &capture;
    encode_trace_info(request_->kind, records_);
    capture.write_stored(records_.bytes());
  }

  perfdata::Stamp note_exec(Task& task, perfdata::Stamp at) override {
    at = in_order(at);
    Traced& traced = traced_[task.tid];
    if (task.trace == nullptr) start_thread(task, traced);
    traced.queue->flush();
    traced.queue->restart(clock_ ? std::optional(*clock_ + 1) : std::nullopt);
    return at;
  }

  perfdata::Stamp note_fork(Task& child, perfdata::Stamp at) override {
    return note_exec(child, at);
  }

  perfdata::Stamp note_exit(const Task& task, perfdata::Stamp at) override {
    traced_[task.tid].queue->flush();
    return in_order(at);
  }

  void finish() override {
    for (auto& [tid, traced] : traced_) traced.queue->flush();
  }

 private:
  struct Traced {
    ThreadTrace trace;
    std::unique_ptr<TraceQueue> queue;
    std::uint32_t pid = 0;
  };

  /// A new thread has a queue of its own in the capture, even if its id was used before.
  void start_thread(Task& task, Traced& traced) {
    const auto write = [this, &traced](const perfdata::TraceBuffer& buffer, bool loses) {
      encode_trace_buffer(buffer, traced.pid, clock_, loses, records_);
      capture_->write_stored(records_.bytes());
    };
    if (!traced.queue) traced.queue = std::make_unique<TraceQueue>(*request_, write);
    traced.queue->open({.queue = queue_count_++, .tid = task.tid});
    traced.pid = task.pid;
    traced.trace.write_to(*traced.queue);
    task.trace = &traced.trace;
  }

  /// Leaves a nanosecond after each fork, exec and exit, in which the trace that follows can start.
  perfdata::Stamp in_order(perfdata::Stamp at) {
    if (clock_) at.time = *clock_ = std::max(at.time, *clock_ + 2);
    return at;
  }

  const TraceRequest* request_;
  unsigned cores_;
  perfdata::Writer* capture_ = nullptr;
  /// Only if the trace has times: that of the latest fork, exec or exit.
  std::optional<std::uint64_t> clock_;
  std::map<std::uint32_t, Traced> traced_;  // by thread id
  std::uint32_t queue_count_ = 0;
  ByteWriter records_;
};

}  // namespace

std::unique_ptr<TraceSession> make_trace_session(const TraceRequest& request,
                                                 const std::vector<Program>& programs,
                                                 unsigned cores, std::string_view cpuid) {
  if (request.switches != perfdata::SwitchRecords::none)
    return make_cpu_session(request, cores, cpuid);
  return std::make_unique<ThreadSession>(request, needs_times(request, programs), cores);
}

}  // namespace lbrsim::sim

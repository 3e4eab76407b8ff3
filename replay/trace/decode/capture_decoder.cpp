#include "replay/trace/decode/capture_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "replay/trace/decode/decoders.hpp"
#include "replay/trace/decode/timed_decoder.hpp"

namespace lbrsim::replay {

using perfdata::TraceKind;

namespace {

/// How much of a thread's BTS is held back to imitate perf.
constexpr std::size_t max_late_bytes = 64U << 20U;

/// Why the threads in a trace of CPUs cannot be told apart; empty if they can.
std::string_view obstacle_per_cpu(const perfdata::Metadata& metadata,
                                  const perfdata::TraceInfo& info) {
  using perfdata::SwitchRecords;
  namespace bits = perfdata::pt_config_bits;
  if (!is_timed_trace(metadata, info))
    return "it follows CPUs, not threads, and has no timestamps (record with --per-thread)";
  if (info.switches != SwitchRecords::of_threads && info.switches != SwitchRecords::of_cpus)
    return "it follows CPUs, and has no context-switch records (record with --per-thread)";
  const bool has_fine_times =
      (tracing_event(metadata, info)->attr.config & (bits::mini_timestamps | bits::cycles)) != 0;
  // The trace of a command is stopped and dated at each switch. That of a whole machine runs on.
  if (metadata.is_system_wide() && !has_fine_times)
    return "its timestamps are too few to place the context switches (record with mtc or cyc)";
  return {};
}

}  // namespace

std::string advice_to_pipe(const std::string& capture) {
  return fmt::format(
      "Where perf can decode it, pipe in its text:\n"
      "  perf script -i {} --itrace=cre -F +flags,+addr | lbrsim script --itrace=cr -F +callindent",
      shell_word(capture));
}

CaptureDecoder::CaptureDecoder(perfdata::Reader reader, const ResolverOptions& options)
    : imitates_perf_(options.imitate_perf),
      reader_(std::move(reader)),
      modules_(reader_.metadata(), beside_capture(options, reader_.name()).search) {}

void CaptureDecoder::run(const TraceListener& listener, const Progress& progress,
                         const std::function<void(const perfdata::Record&)>& on_record) {
  // Most of the time can pass within one buffer, and Ctrl-C takes effect at a report.
  constexpr std::uint64_t events_between_reports = 1U << 16U;
  std::uint64_t event_count = 0;
  const TraceListener reporting = [&](const TraceEvent& event) {
    if (progress && ++event_count % events_between_reports == 0) progress(reader_.progress());
    listener(event);
  };
  listener_ = &reporting;
  const perfdata::TraceInfo info = reader_.trace_info();
  is_timed_trace(reader_.metadata(), info) ? run_by_time(info, on_record)
                                           : run_by_thread(on_record);
  listener_ = nullptr;
  if (reader_.statistics().trace_bytes == 0) {
    throw InputError::in_file(reader_.name(),
                              "has no branch trace; 'perf record -e intel_pt//u' and "
                              "'lbrsim run --trace pt' make one");
  }
}

void CaptureDecoder::run_by_time(const perfdata::TraceInfo& info, const OnRecord& on_record) {
  check_decodable(info, info.is_per_cpu);
  TimedDecoder decoder(reader_, info, threads_, code_, *listener_);
  while (const perfdata::Record* record = reader_.next()) {
    decoder.take(*record);
    threads_.follow(*record, modules_, imitates_perf_);
    if (on_record) on_record(*record);
  }
  decoder.finish();
}

void CaptureDecoder::run_by_thread(const OnRecord& on_record) {
  reader_.handle_traces(
      [this](const auto& info, const auto& buffer) { take_buffer(info, buffer); });
  while (const perfdata::Record* record = reader_.next()) {
    take_record(*record);
    if (on_record) on_record(*record);
  }
  while (!queues_.empty()) decode_waiting(queues_.begin()->first, TraceEvent::Kind::exit);
}

void CaptureDecoder::check_decodable(const perfdata::TraceInfo& info, bool is_per_cpu) {
  const perfdata::Event* event = tracing_event(reader_.metadata(), info);
  if (info.kind == TraceKind::other) {
    obstacle_ = "it is neither Intel PT nor BTS";
  } else if (info.is_snapshot) {
    obstacle_ = "it is a snapshot, whose buffers overlap";
  } else if (event != nullptr && event->attr.exclude_kernel == 0) {
    obstacle_ = "it includes the kernel, which rewrites its own code (record with //u)";
  } else if (is_per_cpu) {
    obstacle_ = obstacle_per_cpu(reader_.metadata(), info);
  }
  if (obstacle_.empty()) return;
  throw InputError::in_file(reader_.name(), fmt::format("its trace cannot be decoded here: {}. {}",
                                                        obstacle_, advice_to_pipe(reader_.name())));
}

void CaptureDecoder::take_buffer(const perfdata::TraceInfo& info,
                                 const perfdata::TraceBuffer& buffer) {
  // A description that came too late to be heeded is as good as one without a clock.
  const perfdata::TraceInfo untimed{info.kind, info.pmu_type, info.is_snapshot};
  check_decodable(untimed, buffer.cpu != perfdata::no_id || buffer.tid == perfdata::no_id);
  kind_ = info.kind;
  Queue& queue = queues_[buffer.tid];
  bool follows_loss = false;
  for (; !queue.losses.empty() && queue.losses.front() <= buffer.offset; queue.losses.pop_front())
    follows_loss = true;
  if (queue.waiting.empty() || follows_loss || info.kind == TraceKind::bts)
    queue.waiting.push_back({.follows_loss = follows_loss});
  queue.waiting.back().content.append(buffer.content);
  queue.waiting_bytes += buffer.content.size();
  // Records with a time are held back to be sorted.
  if (is_untimed_bts() && (!imitates_perf_ || queue.waiting_bytes > max_late_bytes))
    decode_waiting(buffer.tid);
}

bool CaptureDecoder::is_untimed_bts() const {
  return kind_ == TraceKind::bts && !reader_.metadata().events[0].samples(PERF_SAMPLE_TIME);
}

void CaptureDecoder::take_record(const perfdata::Record& record) {
  if (const auto* comm = std::get_if<perfdata::Comm>(&record)) {
    // perf waits for the thread's exit, and so takes all its branches to be of the last program.
    const bool is_put_off = imitates_perf_ && is_untimed_bts();
    if (comm->from_exec && !is_put_off) decode_waiting(comm->tid, TraceEvent::Kind::exec);
  } else if (const auto* exit = std::get_if<perfdata::Exit>(&record)) {
    decode_waiting(exit->tid, TraceEvent::Kind::exit);
  } else if (const auto* other = std::get_if<perfdata::OtherRecord>(&record)) {
    if (const auto offset = perfdata::decode_trace_loss(reader_.stored_bytes()))
      queues_[other->tid].losses.push_back(*offset);
  }
  threads_.follow(record, modules_, imitates_perf_);
}

void CaptureDecoder::decode_waiting(std::uint32_t tid, std::optional<TraceEvent::Kind> then) {
  const Thread& known = threads_.find(perfdata::no_id, tid);
  ThreadCode code(code_, known.memory());
  const TracedThread thread{known.pid, tid, known.name, &code};
  const TraceListener& listener = *listener_;
  queues_[tid].waiting_bytes = 0;
  for (const Stretch& stretch : std::exchange(queues_[tid].waiting, {})) {
    if (stretch.follows_loss) {
      listener({.kind = TraceEvent::Kind::gap, .thread = &thread, .reason = lost_buffer_reason});
    }
    Bytes content = stretch.content.bytes();
    if (kind_ == TraceKind::intel_pt) {
      decode_pt(content, thread, listener, PtMachine(reader_.metadata(), {}, 0));
      continue;
    }
    // perf drops the last record.
    if (imitates_perf_) {
      content =
          content.first(content.size() - std::min(content.size(), sizeof(perfdata::BtsRecord)));
    }
    decode_bts(content, thread, listener);
  }
  if (then) listener({*then, &thread});
  if (then == TraceEvent::Kind::exit) queues_.erase(tid);
}

}  // namespace lbrsim::replay

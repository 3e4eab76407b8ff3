#include "replay/trace/decode/capture_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "replay/trace/decode/decoders.hpp"

namespace lbrsim::replay {

using perfdata::TraceKind;

namespace {

/// How much of a thread's BTS is held back to imitate perf.
constexpr std::size_t max_late_bytes = 64U << 20U;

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
  reader_.handle_traces(
      [this](const auto& info, const auto& buffer) { take_buffer(info, buffer); });
  while (const perfdata::Record* record = reader_.next()) {
    take_record(*record);
    if (on_record) on_record(*record);
  }
  while (!queues_.empty()) decode_waiting(queues_.begin()->first, TraceEvent::Kind::exit);
  listener_ = nullptr;
  if (!kind_) {
    throw InputError::in_file(reader_.name(),
                              "has no branch trace; 'perf record -e intel_pt//u "
                              "--per-thread' and 'lbrsim run --trace pt' make one");
  }
}

void CaptureDecoder::check_decodable(const perfdata::TraceInfo& info,
                                     const perfdata::TraceBuffer& buffer) const {
  const auto traces_kernel = [&](const perfdata::Event& event) {
    return event.attr.type == info.pmu_type && event.attr.exclude_kernel == 0;
  };
  std::string_view obstacle;
  if (info.kind == TraceKind::other) {
    obstacle = "it is neither Intel PT nor BTS";
  } else if (buffer.cpu != perfdata::no_id || buffer.tid == perfdata::no_id) {
    obstacle = "it follows CPUs, not threads (record with --per-thread)";
  } else if (info.is_snapshot) {
    obstacle = "it is a snapshot, whose buffers overlap";
  } else if (std::ranges::any_of(reader_.metadata().events, traces_kernel)) {
    obstacle = "it includes the kernel, which rewrites its own code (record with //u)";
  } else {
    return;
  }
  throw InputError::in_file(reader_.name(), fmt::format("its trace cannot be decoded here: {}. {}",
                                                        obstacle, advice_to_pipe(reader_.name())));
}

void CaptureDecoder::take_buffer(const perfdata::TraceInfo& info,
                                 const perfdata::TraceBuffer& buffer) {
  check_decodable(info, buffer);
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
      listener({.kind = TraceEvent::Kind::gap,
                .thread = &thread,
                .reason = "the kernel's trace buffer was full"});
    }
    Bytes content = stretch.content.bytes();
    if (kind_ == TraceKind::intel_pt) {
      decode_pt(content, thread, listener);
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

#include "replay/trace/decode/timed_decoder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace lbrsim::replay {
namespace {

using perfdata::no_id;
using perfdata::ThreadIds;

constexpr std::uint64_t end_of_time = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t max_read_bytes = 1U << 16U;
/// The kernel turns tracing on before it records the switch to a thread. So where timestamps are
/// few, the thread's first branch seems to come before that record, by up to this much.
constexpr std::uint64_t max_switch_nanoseconds = 100'000;

}  // namespace

TimedDecoder::Queue::Queue(TimedDecoder& owner, const perfdata::TraceIndex::Queue& stored,
                           PtMachine machine)
    : unread(stored.pieces.begin(), stored.pieces.end()),
      walker([this, reader = owner.reader_] { return read(*reader); }, std::move(machine)) {
  if (stored.cpu != no_id) {
    cpu = stored.cpu;
  } else {
    scheduled.tid = stored.tid;
  }
}

std::optional<PtBytes> TimedDecoder::Queue::read(perfdata::Reader& reader) {
  piece = std::vector<std::byte>();
  if (unread.empty()) return std::nullopt;
  perfdata::TraceIndex::Piece& next = unread.front();
  const std::uint64_t size = std::min(next.size, max_read_bytes);
  piece = reader.read_trace(next.position, size);
  const PtBytes bytes{piece, std::exchange(next.follows_loss, false)};
  next.position += size;
  next.size -= size;
  if (next.size == 0) unread.pop_front();
  return bytes;
}

TimedDecoder::TimedDecoder(perfdata::Reader& reader, const perfdata::TraceInfo& info,
                           ThreadTable& threads, TracedCode& code, const TraceListener& listener)
    : reader_(&reader), threads_(&threads), code_(&code), listener_(&listener) {
  const perfdata::Metadata& metadata = reader.metadata();
  has_untraced_cpus_ =
      metadata.is_system_wide() && tracing_event(metadata, info)->ids.size() < metadata.cpu_count;
  perfdata::TraceIndex index = reader.index_trace();
  last_before_drops_ = std::move(index.last_before_drops);
  for (const perfdata::TraceIndex::Queue& stored : index.queues) {
    if (stored.cpu != no_id) queue_by_cpu_[stored.cpu] = queues_.size();
    agenda_.emplace(0, queues_.size());
    queues_.emplace_back(*this, stored, PtMachine(metadata, info, stored.reference));
  }
}

void TimedDecoder::take(const perfdata::Record& record) {
  const perfdata::Stamp& stamp = stamp_of(record);
  // What perf makes up about the time before it started has no time.
  if (stamp.time == 0 || stamp.time == end_of_time) return;
  decode_up_to(stamp.time - 1);
  if (const auto* comm = std::get_if<perfdata::Comm>(&record); comm != nullptr && comm->from_exec) {
    end_program(stamp, TraceEvent::Kind::exec);
    // A thread that is not its process's first takes that one's id.
    give_cpu(stamp.cpu, {stamp.pid, stamp.tid});
  } else if (std::holds_alternative<perfdata::Exit>(record)) {
    end_program(stamp, TraceEvent::Kind::exit);
    // A thread's own switch records end with it.
    give_cpu(stamp.cpu, {});
  } else if (const auto* start = std::get_if<perfdata::Fork>(&record)) {
    fork(*start);
  } else if (std::holds_alternative<perfdata::OtherRecord>(record)) {
    if (const auto next = decode_next_thread(reader_->stored_bytes(), stamp))
      give_cpu(stamp.cpu, *next);
  }
  if (last_before_drops_.contains({stamp.cpu, stamp.time})) lose_records(stamp.cpu);
}

void TimedDecoder::finish() { decode_up_to(end_of_time); }

void TimedDecoder::decode_up_to(std::uint64_t time) {
  while (!agenda_.empty() && agenda_.begin()->first <= time) {
    const std::size_t number = agenda_.begin()->second;
    agenda_.erase(agenda_.begin());
    advance(number, agenda_.empty() ? time : std::min(time, agenda_.begin()->first));
  }
}

void TimedDecoder::advance(std::size_t number, std::uint64_t until) {
  Queue& queue = queues_[number];
  PtWalker& walker = queue.walker;
  const bool begins = walker.is_about_to_begin();
  if (begins || !walker.is_tracing()) queue.traced = queue.scheduled;
  const bool is_nameless = begins && queue.traced.tid == no_id;
  if (is_nameless && !queue.has_lost_records && !std::exchange(queue.awaits_switch, true)) {
    schedule(number, walker.time() + max_switch_nanoseconds);
    return;
  }
  queue.awaits_switch = false;
  // A thread whose fork was not recorded still has the mappings of its process.
  if (begins) threads_->find(queue.traced.pid, queue.traced.tid);
  const TracedThread thread = describe(queue.traced, queue.cpu, walker.time());
  if (is_nameless) {
    walker.skip(thread, "no record says which thread had the CPU", *listener_);
    for (auto& [tid, followed] : followed_) followed.has_missed_branches = true;
  } else {
    if (begins) {
      report_missed_branches(thread);
      const Queue* before = std::exchange(followed_[thread.tid].last_queue, &queue);
      if (before != nullptr && before != &queue) (*listener_)({TraceEvent::Kind::buffer, &thread});
    }
    walker.run(thread, until, *listener_);
  }
  if (!walker.has_ended()) {
    schedule(number, walker.time());
  } else if (walker.is_tracing()) {
    followed_[thread.tid].has_missed_branches = true;
  }
}

void TimedDecoder::schedule(std::size_t number, std::uint64_t time) {
  queues_[number].due = time;
  agenda_.emplace(time, number);
}

void TimedDecoder::give_cpu(std::uint32_t cpu, ThreadIds thread) {
  const auto found = queue_by_cpu_.find(cpu);
  if (found == queue_by_cpu_.end()) return;
  Queue& queue = queues_[found->second];
  // The idle task has no user space, so what is traced in its time is an unknown thread's.
  if (thread.tid == 0) thread = {};
  if (std::exchange(queue.scheduled, thread) == thread || thread.tid == no_id) return;
  queue.has_lost_records = false;
  const PtWalker& walker = queue.walker;
  const bool is_cut_off = walker.has_ended() && walker.is_tracing();
  if (walker.is_in_gap() || is_cut_off || (has_untraced_cpus_ && followed_.contains(thread.tid)))
    followed_[thread.tid].has_missed_branches = true;
  stop_waiting(found->second);
}

void TimedDecoder::lose_records(std::uint32_t cpu) {
  const auto found = queue_by_cpu_.find(cpu);
  if (found == queue_by_cpu_.end()) return;
  queues_[found->second].scheduled = {};
  queues_[found->second].has_lost_records = true;
  stop_waiting(found->second);
}

void TimedDecoder::stop_waiting(std::size_t number) {
  const Queue& queue = queues_[number];
  if (queue.awaits_switch && agenda_.erase({queue.due, number}) > 0)
    schedule(number, queue.walker.time());
}

void TimedDecoder::fork(const perfdata::Fork& record) {
  followed_.erase(record.tid);
  // Only a trace of CPUs is sure to have a timestamp after the parent's call.
  if (queue_by_cpu_.empty() || record.pid == record.parent_pid ||
      !followed_.contains(record.parent_tid)) {
    return;
  }
  const TracedThread parent =
      describe({record.parent_pid, record.parent_tid}, record.cpu, record.time);
  report_missed_branches(parent);
  TracedThread child = parent;
  child.pid = record.pid;
  child.tid = record.tid;
  followed_[child.tid] = {};
  (*listener_)({.kind = TraceEvent::Kind::fork, .thread = &child, .parent = &parent});
}

void TimedDecoder::end_program(const perfdata::Stamp& record, TraceEvent::Kind kind) {
  if (!followed_.contains(record.tid)) return;
  const auto cpu = queue_by_cpu_.empty() ? std::nullopt : std::optional(record.cpu);
  const TracedThread thread = describe({record.pid, record.tid}, cpu, record.time);
  (*listener_)({kind, &thread});
  if (kind == TraceEvent::Kind::exit) followed_.erase(record.tid);
}

void TimedDecoder::report_missed_branches(const TracedThread& thread) {
  if (!std::exchange(followed_[thread.tid].has_missed_branches, false)) return;
  (*listener_)({.kind = TraceEvent::Kind::gap,
                .thread = &thread,
                .reason = "the thread may have run during a gap, or on a CPU that is not traced"});
}

TracedThread TimedDecoder::describe(ThreadIds ids, std::optional<std::uint32_t> cpu,
                                    std::uint64_t time) {
  // The ids may be stale, and the table would take another process for a new thread.
  const Thread& known = threads_->find(no_id, ids.tid);
  return {.pid = known.pid != no_id ? known.pid : ids.pid,
          .tid = ids.tid,
          .name = known.name,
          .code = &described_code_.emplace(*code_, known.memory()),
          .time_nanoseconds = time,
          .cpu_number = cpu};
}

}  // namespace lbrsim::replay

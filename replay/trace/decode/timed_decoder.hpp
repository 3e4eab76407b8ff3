#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <set>

#include "perfdata/format/cpu_trace.hpp"
#include "perfdata/read/reader.hpp"
#include "perfdata/read/trace_index.hpp"
#include "replay/process/threads.hpp"
#include "replay/trace/decode/pt_walker.hpp"
#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {

/// Merges the queues of an Intel PT trace that has timestamps with each other and with the records,
/// by time. So each branch meets the mappings of its moment, and in a trace of CPUs, its thread.
///
/// A timestamp is never later than what it dates, and up to one MTC period earlier. That is enough,
/// because only the kernel switches threads: whoever has the CPU when tracing begins keeps it until
/// tracing ends.
class TimedDecoder {
 public:
  /// All arguments must outlive it. No record may have been read yet.
  TimedDecoder(perfdata::Reader& reader, const perfdata::TraceInfo& info, ThreadTable& threads,
               TracedCode& code, const TraceListener& listener);

  /// Decodes what came before a record, which `threads` has yet to follow; then takes it in.
  void take(const perfdata::Record& record);
  /// Decodes what came after the last record.
  void finish();

 private:
  struct Queue {
    Queue(TimedDecoder& owner, const perfdata::TraceIndex::Queue& stored, PtMachine machine);
    std::optional<PtBytes> read(perfdata::Reader& reader);

    std::optional<std::uint32_t> cpu;
    std::deque<perfdata::TraceIndex::Piece> unread;
    std::vector<std::byte> piece;
    PtWalker walker;
    /// Who has the CPU by the records, and who had it when tracing last began.
    perfdata::ThreadIds scheduled;
    perfdata::ThreadIds traced;
    std::uint64_t due = 0;
    bool awaits_switch = false;
    /// Until a record names a thread again. That need not be the one whose branches came meanwhile.
    bool has_lost_records = false;
  };

  /// Of a thread that has been traced, or may have been.
  struct Followed {
    const Queue* last_queue = nullptr;
    /// It had a CPU while that was in a gap, and has yet to be told.
    bool has_missed_branches = false;
  };

  void decode_up_to(std::uint64_t time);
  void advance(std::size_t number, std::uint64_t until);
  void schedule(std::size_t number, std::uint64_t time);
  void give_cpu(std::uint32_t cpu, perfdata::ThreadIds thread);
  void lose_records(std::uint32_t cpu);
  void stop_waiting(std::size_t number);
  void fork(const perfdata::Fork& record);
  void end_program(const perfdata::Stamp& record, TraceEvent::Kind kind);
  void report_missed_branches(const TracedThread& thread);
  /// Valid until the next call.
  TracedThread describe(perfdata::ThreadIds ids, std::optional<std::uint32_t> cpu,
                        std::uint64_t time);

  perfdata::Reader* reader_;
  ThreadTable* threads_;
  TracedCode* code_;
  const TraceListener* listener_;
  std::deque<Queue> queues_;
  std::map<std::uint32_t, std::size_t> queue_by_cpu_;
  /// The queues that have not ended, by when each is due.
  std::set<std::pair<std::uint64_t, std::size_t>> agenda_;
  std::set<std::pair<std::uint32_t, std::uint64_t>> last_before_drops_;
  absl::flat_hash_map<std::uint32_t, Followed> followed_;  // by thread id
  std::optional<ThreadCode> described_code_;
  /// As with `perf record -C`. A thread may then have run anywhere while it was switched out.
  bool has_untraced_cpus_ = false;
};

}  // namespace lbrsim::replay

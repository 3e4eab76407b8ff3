#include "perfdata/read/trace_index.hpp"

#include <algorithm>
#include <map>

#include "perfdata/read/record_stream.hpp"

namespace lbrsim::perfdata {
namespace {

class TraceIndexer {
 public:
  void add_buffer(const TraceBuffer& buffer, std::uint64_t position, std::uint64_t size) {
    const TraceIndex::Queue queue{buffer.tid, buffer.cpu, buffer.reference};
    found_.try_emplace(buffer.queue, Found{queue})
        .first->second.buffers.push_back({buffer.offset, position, size});
  }

  void add_record(const RawRecord& raw, const Stamp& stamp) {
    if (const auto notice = decode_trace_notice(raw.bytes)) {
      Notices& notices = stamp.cpu != no_id ? by_cpu_[stamp.cpu] : by_thread_[stamp.tid];
      notices.end_offset = std::max(notices.end_offset, notice->end_offset);
      if (notice->loses_what_follows) notices.losses.insert(notice->end_offset);
      if (notice->loses_what_follows && stamp.cpu != no_id)
        by_thread_[stamp.tid].losses.insert(notice->end_offset);
    }
    if (stamp.cpu == no_id) return;
    const std::uint64_t time_before = std::exchange(latest_times_[stamp.cpu], stamp.time);
    if (raw.header().type == PERF_RECORD_LOST)
      index_.last_before_drops.emplace(stamp.cpu, time_before);
  }

  TraceIndex finish() {
    bool is_per_cpu = false;
    for (auto& [number, found] : found_) {
      TraceIndex::Queue& queue = index_.queues.emplace_back(found.queue);
      is_per_cpu = is_per_cpu || queue.cpu != no_id;
      // A thread's id may have been another's, so only its losses are believed.
      const Notices notices =
          queue.cpu != no_id ? by_cpu_[queue.cpu] : Notices{.losses = by_thread_[queue.tid].losses};
      by_cpu_.erase(queue.cpu);
      queue.pieces = pieces_of(std::move(found.buffers), notices);
    }
    for (const auto& [cpu, notices] : by_cpu_) {
      if (is_per_cpu) index_.queues.push_back({.cpu = cpu, .pieces = pieces_of({}, notices)});
    }
    return std::move(index_);
  }

 private:
  struct Buffer {
    std::uint64_t offset = 0;
    std::uint64_t position = 0;
    std::uint64_t size = 0;
  };
  struct Found {
    TraceIndex::Queue queue;
    std::vector<Buffer> buffers;
  };
  /// What the kernel says it wrote, and the offsets after which it lost data.
  struct Notices {
    std::uint64_t end_offset = 0;
    std::set<std::uint64_t> losses;
  };

  static std::vector<TraceIndex::Piece> pieces_of(std::vector<Buffer> buffers,
                                                  const Notices& notices) {
    std::ranges::stable_sort(buffers, {}, &Buffer::offset);
    std::vector<TraceIndex::Piece> pieces;
    auto loss = notices.losses.begin();
    std::uint64_t offset = 0;
    for (std::size_t number = 0; number < buffers.size(); ++number) {
      auto [start, position, left] = buffers[number];
      // The padding of a buffer is no part of its queue.
      if (number + 1 < buffers.size()) left = std::min(left, buffers[number + 1].offset - start);
      bool follows_loss = std::exchange(offset, start) < start;
      while (left > 0) {
        for (; loss != notices.losses.end() && *loss <= offset; ++loss) follows_loss = true;
        const std::uint64_t size =
            loss == notices.losses.end() ? left : std::min(left, *loss - offset);
        pieces.push_back({position, size, std::exchange(follows_loss, false)});
        offset += size;
        position += size;
        left -= size;
      }
    }
    if (loss != notices.losses.end() || offset < notices.end_offset)
      pieces.push_back({.follows_loss = true});
    return pieces;
  }

  TraceIndex index_;
  std::map<std::uint32_t, Found> found_;  // by the queue's number
  std::map<std::uint32_t, Notices> by_cpu_;
  std::map<std::uint32_t, Notices> by_thread_;
  std::map<std::uint32_t, std::uint64_t> latest_times_;  // by CPU
};

}  // namespace

TraceIndex index_trace(RecordStream& stream, const RecordDecoder& decoder) {
  TraceIndexer indexer;
  while (const auto record = stream.next()) {
    const RawRecord& raw = record->raw;
    const std::uint32_t type = raw.header().type;
    if (type == user_record::tracing_data) {
      stream.skip_payload(raw.body("tracing data record").u32());
    } else if (type == user_record::auxtrace) {
      const TraceBuffer buffer = decode_trace_buffer(raw.body("trace record"));
      const std::uint64_t position = stream.position();
      stream.skip_payload(raw.body("trace record").u64());
      indexer.add_buffer(buffer, position, stream.position() - position);
    } else if (type >= 1 && type <= last_known_kernel_record) {
      if (const auto stamp = decoder.stamp(raw)) indexer.add_record(raw, *stamp);
    }
  }
  return indexer.finish();
}

}  // namespace lbrsim::perfdata

#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "perfdata/format/trace.hpp"

namespace lbrsim::perfdata {

class RecordDecoder;
class RecordStream;

/// Where a trace lies in a capture. perf writes a buffer when it fills, which can be any number of
/// rounds after the records of the same time; so the two can be merged only by seeking.
struct TraceIndex {
  /// Bytes of the file that follow on from the piece before, unless some were lost in between.
  struct Piece {
    std::uint64_t position = 0;
    std::uint64_t size = 0;
    bool follows_loss = false;
  };
  /// One CPU's trace, or one thread's. A loss at its end is an empty piece.
  struct Queue {
    std::uint32_t tid = no_id;
    std::uint32_t cpu = no_id;
    std::uint64_t reference = 0;  // of its first buffer
    std::vector<Piece> pieces;
  };

  std::vector<Queue> queues;
  /// The CPU and the time of each record after which the kernel had to drop some.
  std::set<std::pair<std::uint32_t, std::uint64_t>> last_before_drops;
};

/// Reads `stream` to its end.
TraceIndex index_trace(RecordStream& stream, const RecordDecoder& decoder);

}  // namespace lbrsim::perfdata

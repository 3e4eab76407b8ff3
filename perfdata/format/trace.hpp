#pragma once

#include <cstdint>
#include <optional>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

// How a full branch trace lies in a capture: as opaque buffers between the other records.

namespace lbrsim::perfdata {

/// The values are those of an AUXTRACE_INFO record. Other processors' traces have others.
enum class TraceKind : std::uint8_t { other = 0, intel_pt = 1, bts = 2 };

struct TraceInfo {
  TraceKind kind = TraceKind::other;
  std::uint32_t pmu_type = 0;
  /// The buffers are views of a ring that was overwritten between them.
  bool is_snapshot = false;
};

/// A piece of one thread's trace, or of one CPU's.
struct TraceBuffer {
  std::uint32_t queue = 0;  // one number for each thread or CPU
  std::uint32_t tid = no_id;
  std::uint32_t cpu = no_id;
  std::uint64_t offset = 0;  // within all that its queue has held
  Bytes content;
};

/// One taken branch of a BTS trace. A zero `from` begins the trace, and a zero `to` ends it.
struct BtsRecord {
  static constexpr std::uint64_t predicted_bit = 1U << 4U;

  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::uint64_t flags = 0;
};

/// The header of a capture that holds nothing but a trace of each thread, in user space. If it
/// `is_timed`, records have times, and Intel PT has timestamps in the same unit.
Metadata trace_metadata(TraceKind kind, bool is_timed);
/// Whether the events trace branches, and none takes samples.
bool has_only_trace(const Metadata& metadata);

/// These read what follows a record's header. `decode_trace_buffer` leaves the content, whose size
/// comes first, to the caller.
TraceInfo decode_trace_info(ByteReader body);
TraceBuffer decode_trace_buffer(ByteReader body);
/// If `record` is the kernel's notice that a buffer overflowed: the offset after which it lost
/// data.
std::optional<std::uint64_t> decode_trace_loss(Bytes record);

/// These replace the content of `output` with whole records, for a capture with `trace_metadata`.
void encode_trace_info(TraceKind kind, ByteWriter& output);
/// The kernel's notice of the buffer, then the buffer. `time` is for a timed capture.
void encode_trace_buffer(const TraceBuffer& buffer, std::uint32_t pid,
                         std::optional<std::uint64_t> time, bool loses_what_follows,
                         ByteWriter& output);

}  // namespace lbrsim::perfdata

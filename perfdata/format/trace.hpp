#pragma once

#include <cstdint>
#include <optional>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

// How a full branch trace lies in a capture: as opaque buffers between the other records.

namespace lbrsim::perfdata {

/// The values are those of an AUXTRACE_INFO record. Other processors' traces have others.
enum class TraceKind : std::uint8_t { other = 0, intel_pt = 1, bts = 2 };

/// Turns the CPU's timestamp counter into the time of the records.
struct TraceClock {
  std::uint64_t shift = 0;
  std::uint64_t multiplier = 1;
  std::uint64_t zero = 0;
  /// The counter's ticks to one of the crystal's, which MTC packets count, as a fraction.
  std::uint32_t crystal_numerator = 0;
  std::uint32_t crystal_denominator = 0;
  /// The counter's frequency in 100 MHz, which CYC packets need.
  std::uint8_t nominal_ratio = 0;

  std::uint64_t time_of(std::uint64_t ticks) const;
};

/// What says which thread has a CPU. The values are those of an AUXTRACE_INFO record.
enum class SwitchRecords : std::uint8_t {
  none = 0,
  tracepoints = 1,
  /// Each traced thread's own, which is all that an ordinary user gets.
  of_threads = 2,
  of_cpus = 3,
};

struct TraceInfo {
  TraceKind kind = TraceKind::other;
  std::uint32_t pmu_type = 0;
  /// The buffers are views of a ring that was overwritten between them.
  bool is_snapshot = false;
  // The rest is only for Intel PT.
  bool is_per_cpu = false;
  SwitchRecords switches = SwitchRecords::none;
  std::optional<TraceClock> clock;
};

/// The fields of an Intel PT event's `config`.
namespace pt_config_bits {
inline constexpr std::uint64_t cycles = 0x2;
inline constexpr std::uint64_t mini_timestamps = 0x200;
inline constexpr std::uint64_t timestamps = 0x400;
inline constexpr std::uint64_t no_return_compression = 0x800;
/// On, and with branches.
inline constexpr std::uint64_t branches = 0x2001;
/// Four bits each: an MTC packet every 2^N ticks of the crystal, and a PSB every 2^N * 2 KiB.
inline constexpr unsigned mini_period_shift = 14;
inline constexpr unsigned sync_period_shift = 24;
}  // namespace pt_config_bits

/// A piece of one thread's trace, or of one CPU's.
struct TraceBuffer {
  std::uint32_t queue = 0;  // one number for each thread or CPU
  std::uint32_t tid = no_id;
  std::uint32_t cpu = no_id;
  std::uint64_t offset = 0;  // within all that its queue has held
  Bytes content;
  std::uint64_t reference = 0;  // the timestamp counter when perf read it
};

/// The kernel's word that it has filled part of a queue.
struct TraceNotice {
  std::uint64_t end_offset = 0;
  bool loses_what_follows = false;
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
/// The event that makes the trace; null if there is none.
const Event* tracing_event(const Metadata& metadata, const TraceInfo& info);
/// Whether the trace has timestamps that can be held against the times of the records.
bool is_timed_trace(const Metadata& metadata, const TraceInfo& info);
/// Whether the events trace branches, and none takes samples.
bool has_only_trace(const Metadata& metadata);

/// These read what follows a record's header. `decode_trace_buffer` leaves the content, whose size
/// comes first, to the caller.
TraceInfo decode_trace_info(ByteReader body);
TraceBuffer decode_trace_buffer(ByteReader body);
/// Absent for a record of another type.
std::optional<TraceNotice> decode_trace_notice(Bytes record);
/// If `record` is the kernel's notice that a buffer overflowed: the offset after which it lost
/// data.
std::optional<std::uint64_t> decode_trace_loss(Bytes record);

/// These replace the content of `output` with whole records, for a capture with `trace_metadata`.
void encode_trace_info(TraceKind kind, ByteWriter& output);
/// Adds a buffer's own record to `output`, and its content.
void append_trace_buffer(const TraceBuffer& buffer, ByteWriter& output);
/// The kernel's notice of the buffer, then the buffer. `time` is for a timed capture.
void encode_trace_buffer(const TraceBuffer& buffer, std::uint32_t pid,
                         std::optional<std::uint64_t> time, bool loses_what_follows,
                         ByteWriter& output);

}  // namespace lbrsim::perfdata

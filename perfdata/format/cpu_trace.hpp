#pragma once

#include <optional>

#include "perfdata/format/trace.hpp"

// Intel PT as perf records it by default: a queue for each CPU, with timestamps, and records that
// say which thread has the CPU.

namespace lbrsim::perfdata {

/// perf's defaults, as exponents for `pt_config_bits`.
inline constexpr unsigned default_mini_period = 3;
inline constexpr unsigned default_sync_period = 3;
/// Which of the events of `cpu_trace_metadata` reports tasks, mappings and switches.
inline constexpr std::uint32_t tracking_event = 1;

struct ThreadIds {
  std::uint32_t pid = no_id;
  std::uint32_t tid = no_id;

  bool operator==(const ThreadIds&) const = default;
};

/// If `record` is a context switch or the start of tracing: who has its CPU from now on. Both ids
/// are absent if a thread leaves and the record does not say for whom.
std::optional<ThreadIds> decode_next_thread(Bytes record, const Stamp& stamp);

/// The header of `perf record -e intel_pt//u`.
Metadata cpu_trace_metadata(std::uint32_t cpu_count);

/// These replace the content of `output` with one record, for a capture with that header.
void encode_cpu_trace_info(const TraceClock& clock, SwitchRecords switches, ByteWriter& output);
void encode_trace_start(const Stamp& at, ByteWriter& output);
/// The thread of `at` leaves its CPU or gets it. Only a record of the whole CPU names the `other`.
void encode_switch(const Stamp& at, bool leaves, std::optional<ThreadIds> other,
                   ByteWriter& output);
void encode_trace_notice(const Stamp& at, const TraceBuffer& buffer, ByteWriter& output);

}  // namespace lbrsim::perfdata

#include "perfdata/format/cpu_trace.hpp"

#include <array>

namespace lbrsim::perfdata {
namespace {

constexpr std::uint64_t tracing_event_id = 1;
constexpr std::uint64_t tracking_event_id = 2;

void put_stamped(std::uint32_t type, std::uint16_t misc, Bytes body, const Stamp& at,
                 std::uint64_t event_id, ByteWriter& output) {
  output.clear();
  output.put(perf_event_header{type, misc, 0});
  output.append(body);
  output.put(ThreadIds{at.pid, at.tid});
  output.put(std::array{at.time, std::uint64_t{at.cpu}, event_id});
  output.patch(offsetof(perf_event_header, size), static_cast<std::uint16_t>(output.size()));
}

}  // namespace

std::optional<ThreadIds> decode_next_thread(Bytes record, const Stamp& stamp) {
  ByteReader input(record, "capture", 0, "context switch record");
  const auto header = input.read<perf_event_header>();
  const bool leaves = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  const ThreadIds own{stamp.pid, stamp.tid};
  switch (header.type) {
    case PERF_RECORD_ITRACE_START: return input.read<ThreadIds>();
    case PERF_RECORD_SWITCH: return leaves ? ThreadIds{} : own;
    case PERF_RECORD_SWITCH_CPU_WIDE: return leaves ? input.read<ThreadIds>() : own;
    default: return std::nullopt;
  }
}

Metadata cpu_trace_metadata(std::uint32_t cpu_count) {
  Metadata metadata = trace_metadata(TraceKind::intel_pt, true);
  metadata.command_line = {"lbrsim", "record"};
  metadata.cpu_count = cpu_count;
  Event& tracing = metadata.events.front();
  tracing.ids = {tracing_event_id};
  tracing.attr.sample_type |= PERF_SAMPLE_CPU;
  tracing.attr.inherit = 1;

  Event tracking{tracing.attr, "dummy:u", {tracking_event_id}};
  tracking.attr.type = PERF_TYPE_SOFTWARE;
  tracking.attr.config = PERF_COUNT_SW_DUMMY;
  tracking.attr.context_switch = 1;

  perf_event_attr& attr = tracing.attr;
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 0;
  attr.config |= pt_config_bits::mini_timestamps |
                 (default_mini_period << pt_config_bits::mini_period_shift) |
                 (default_sync_period << pt_config_bits::sync_period_shift);
  metadata.events.push_back(std::move(tracking));
  return metadata;
}

void encode_cpu_trace_info(const TraceClock& clock, SwitchRecords switches, ByteWriter& output) {
  const std::array<std::uint64_t, 18> words{static_cast<std::uint64_t>(TraceKind::intel_pt),
                                            cpu_trace_metadata(0).events.front().attr.type,
                                            clock.shift,
                                            clock.multiplier,
                                            clock.zero,
                                            1,  // the clock can be converted
                                            pt_config_bits::timestamps,
                                            pt_config_bits::no_return_compression,
                                            static_cast<std::uint64_t>(switches),
                                            0,  // no snapshot
                                            1,  // per CPU
                                            pt_config_bits::mini_timestamps,
                                            0xfU << pt_config_bits::mini_period_shift,
                                            clock.crystal_numerator,
                                            clock.crystal_denominator,
                                            pt_config_bits::cycles,
                                            clock.nominal_ratio,
                                            0};  // the length of an address filter
  output.clear();
  output.put(
      perf_event_header{user_record::auxtrace_info, 0, sizeof(perf_event_header) + sizeof(words)});
  output.put(words);
}

void encode_trace_start(const Stamp& at, ByteWriter& output) {
  put_stamped(PERF_RECORD_ITRACE_START, 0, bytes_of_value(ThreadIds{at.pid, at.tid}), at,
              tracing_event_id, output);
}

void encode_switch(const Stamp& at, bool leaves, std::optional<ThreadIds> other,
                   ByteWriter& output) {
  put_stamped(other ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH,
              leaves ? PERF_RECORD_MISC_SWITCH_OUT : 0, other ? bytes_of_value(*other) : Bytes(),
              at, tracking_event_id, output);
}

void encode_trace_notice(const Stamp& at, const TraceBuffer& buffer, ByteWriter& output) {
  const std::array<std::uint64_t, 3> offset_size_and_flags{
      buffer.offset, round_up(buffer.content.size(), sizeof(std::uint64_t)), 0};
  put_stamped(PERF_RECORD_AUX, 0, bytes_of_value(offset_size_and_flags), at, tracing_event_id,
              output);
}

}  // namespace lbrsim::perfdata

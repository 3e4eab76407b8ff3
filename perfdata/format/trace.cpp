#include "perfdata/format/trace.hpp"

#include <algorithm>
#include <array>

namespace lbrsim::perfdata {
namespace {

constexpr std::uint32_t written_pmu_type = 8;
constexpr std::uint64_t written_event_id = 1;

const char* pmu_name_of(TraceKind kind) {
  return kind == TraceKind::bts ? "intel_bts" : "intel_pt";
}

template <typename Words>
void put_record(std::uint32_t type, const Words& words, ByteWriter& output) {
  output.put(perf_event_header{type, 0, sizeof(perf_event_header) + sizeof(words)});
  output.put(words);
}

std::uint64_t pair_of(std::uint32_t first, std::uint32_t second) {
  return first | (std::uint64_t{second} << 32U);
}

/// The words of Intel PT's description, of which older perfs write fewer.
void read_pt_info(ByteReader& body, TraceInfo& info) {
  const auto later_word = [&] { return body.remaining() < sizeof(std::uint64_t) ? 0 : body.u64(); };
  TraceClock clock{body.u64(), body.u64(), body.u64()};
  const bool can_convert = body.u64() != 0 && clock.shift < 64 && clock.multiplier != 0;
  body.take(2 * sizeof(std::uint64_t));  // masks of `config`, which are architectural
  const std::uint64_t switches = body.u64();
  if (switches <= static_cast<std::uint64_t>(SwitchRecords::of_cpus))
    info.switches = static_cast<SwitchRecords>(switches);
  info.is_snapshot = body.u64() != 0;
  info.is_per_cpu = later_word() != 0;
  std::array<std::uint64_t, 6> words{};  // the first, second and fifth are masks too
  std::ranges::generate(words, later_word);
  clock.crystal_numerator = static_cast<std::uint32_t>(words[2]);
  clock.crystal_denominator = static_cast<std::uint32_t>(words[3]);
  clock.nominal_ratio = static_cast<std::uint8_t>(words[5]);
  if (can_convert) info.clock = clock;
}

}  // namespace

std::uint64_t TraceClock::time_of(std::uint64_t ticks) const {
  // As <linux/perf_event.h> has it, in two parts so that the product fits.
  const std::uint64_t remainder = ticks & ((std::uint64_t{1} << shift) - 1);
  return zero + (ticks >> shift) * multiplier + ((remainder * multiplier) >> shift);
}

Metadata trace_metadata(TraceKind kind, bool is_timed) {
  Event event{.name = std::string(pmu_name_of(kind)) + "//u", .ids = {written_event_id}};
  perf_event_attr& attr = event.attr;
  attr.type = written_pmu_type;
  attr.config = kind == TraceKind::intel_pt ? pt_config_bits::branches : 0;
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
  if (is_timed) {
    attr.config |= pt_config_bits::timestamps;
    attr.sample_type |= PERF_SAMPLE_TIME;
  }
  attr.disabled = attr.enable_on_exec = attr.exclude_kernel = attr.exclude_hv = 1;
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = 1;
  // An index without entries. Without one perf does not expect a trace at all.
  const std::vector<std::byte> index(sizeof(std::uint64_t));
  return {.events = {event},
          .arch = "x86_64",
          .command_line = {"lbrsim", "record", "--per-thread"},
          .pmu_names = {{written_pmu_type, pmu_name_of(kind)}},
          .opaque_features = {{feature::auxtrace, index}}};
}

const Event* tracing_event(const Metadata& metadata, const TraceInfo& info) {
  const auto found = std::ranges::find(metadata.events, info.pmu_type,
                                       [](const Event& event) { return event.attr.type; });
  return found == metadata.events.end() ? nullptr : &*found;
}

bool is_timed_trace(const Metadata& metadata, const TraceInfo& info) {
  const Event* event = tracing_event(metadata, info);
  return info.clock && event != nullptr && event->samples(PERF_SAMPLE_TIME) &&
         event->attr.sample_id_all != 0 && (event->attr.config & pt_config_bits::timestamps) != 0;
}

bool has_only_trace(const Metadata& metadata) {
  const auto traces = [&](const Event& event) {
    const auto pmu = metadata.pmu_names.find(event.attr.type);
    return pmu != metadata.pmu_names.end() && (pmu->second == pmu_name_of(TraceKind::bts) ||
                                               pmu->second == pmu_name_of(TraceKind::intel_pt));
  };
  return std::ranges::any_of(metadata.events, traces) &&
         std::ranges::all_of(metadata.events,
                             [&](const Event& event) { return traces(event) || event.is_dummy(); });
}

TraceInfo decode_trace_info(ByteReader body) {
  const std::uint32_t kind = body.u32();
  body.u32();
  if (kind != static_cast<std::uint32_t>(TraceKind::intel_pt) &&
      kind != static_cast<std::uint32_t>(TraceKind::bts)) {
    return {};
  }
  TraceInfo info{static_cast<TraceKind>(kind), static_cast<std::uint32_t>(body.u64())};
  if (info.kind == TraceKind::intel_pt) {
    read_pt_info(body, info);
    return info;
  }
  body.take(4 * sizeof(std::uint64_t));  // a clock, which BTS has no use for
  info.is_snapshot = body.u64() != 0;
  return info;
}

TraceBuffer decode_trace_buffer(ByteReader body) {
  TraceBuffer buffer;
  body.u64();  // the content's size
  buffer.offset = body.u64();
  buffer.reference = body.u64();
  buffer.queue = body.u32();
  buffer.tid = body.u32();
  buffer.cpu = body.u32();
  return buffer;
}

std::optional<TraceNotice> decode_trace_notice(Bytes record) {
  struct {
    perf_event_header header;
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t flags;
  } notice{};
  if (record.size() < sizeof(notice)) return std::nullopt;
  std::memcpy(&notice, record.data(), sizeof(notice));
  if (notice.header.type != PERF_RECORD_AUX) return std::nullopt;
  return TraceNotice{notice.offset + notice.size, (notice.flags & PERF_AUX_FLAG_TRUNCATED) != 0};
}

std::optional<std::uint64_t> decode_trace_loss(Bytes record) {
  const auto notice = decode_trace_notice(record);
  if (!notice || !notice->loses_what_follows) return std::nullopt;
  return notice->end_offset;
}

void encode_trace_info(TraceKind kind, ByteWriter& output) {
  output.clear();
  // perf divides by the clock's multiplier, which is the fourth word. The sixth says that the
  // conversion can be used.
  if (kind == TraceKind::bts) {
    const std::array<std::uint64_t, 7> words{2, written_pmu_type, 0, 1};
    put_record(user_record::auxtrace_info, words, output);
  } else {
    const std::array<std::uint64_t, 11> words{1,
                                              written_pmu_type,
                                              0,
                                              1,
                                              0,
                                              1,
                                              pt_config_bits::timestamps,
                                              pt_config_bits::no_return_compression};
    put_record(user_record::auxtrace_info, words, output);
  }
}

void append_trace_buffer(const TraceBuffer& buffer, ByteWriter& output) {
  put_record(
      user_record::auxtrace,
      std::array{round_up(buffer.content.size(), sizeof(std::uint64_t)), buffer.offset,
                 buffer.reference, pair_of(buffer.queue, buffer.tid), pair_of(buffer.cpu, 0)},
      output);
  output.append(buffer.content);
  output.pad_to(sizeof(std::uint64_t));
}

void encode_trace_buffer(const TraceBuffer& buffer, std::uint32_t pid,
                         std::optional<std::uint64_t> time, bool loses_what_follows,
                         ByteWriter& output) {
  output.clear();
  const std::uint64_t size = round_up(buffer.content.size(), sizeof(std::uint64_t));
  const std::uint64_t flags = loses_what_follows ? PERF_AUX_FLAG_TRUNCATED : 0;
  const std::uint64_t ids = pair_of(pid, buffer.tid);
  if (time) {
    put_record(PERF_RECORD_AUX,
               std::array{buffer.offset, size, flags, ids, *time, written_event_id}, output);
  } else {
    put_record(PERF_RECORD_AUX, std::array{buffer.offset, size, flags, ids, written_event_id},
               output);
  }
  // perf decodes a buffer once the clock reaches this, and gives up on a BTS queue that runs dry.
  // Later than all records without a time, it has perf wait for the whole trace.
  TraceBuffer dated = buffer;
  dated.reference = time.value_or(1 + (std::uint64_t{buffer.queue} << 40U) + buffer.offset);
  append_trace_buffer(dated, output);
}

}  // namespace lbrsim::perfdata

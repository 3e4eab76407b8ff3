#include "perfdata/read/record_decoder.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "base/text/hexadecimal.hpp"
#include "perfdata/format/features.hpp"

namespace lbrsim::perfdata {
namespace {

constexpr std::uint64_t trailer_fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                         PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                         PERF_SAMPLE_IDENTIFIER;

std::size_t words_in(std::uint64_t bits) { return static_cast<std::size_t>(std::popcount(bits)); }

std::size_t field_bytes(const Event& event, std::uint64_t fields) {
  return sizeof(std::uint64_t) * words_in(event.attr.sample_type & fields);
}

/// A reader for the last `size` bytes of a record.
ByteReader last_bytes(const RawRecord& raw, std::size_t size) {
  ByteReader input = raw.body("record");
  if (size > input.remaining()) input.fail("it is too short for its thread and time");
  input.take(input.remaining() - size);
  return input;
}

void read_thread_and_time(const Event& event, ByteReader& input, Stamp& stamp) {
  if (event.samples(PERF_SAMPLE_TID)) {
    stamp.pid = input.u32();
    stamp.tid = input.u32();
  }
  if (event.samples(PERF_SAMPLE_TIME)) stamp.time = input.u64();
}

void read_cpu(const Event& event, ByteReader& input, Stamp& stamp) {
  input.take(field_bytes(event, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  if (event.samples(PERF_SAMPLE_CPU)) stamp.cpu = static_cast<std::uint32_t>(input.u64());
}

std::span<const std::uint64_t> read_counters(std::uint64_t format, ByteReader& input) {
  const std::size_t times =
      words_in(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const std::size_t per_counter = 1 + words_in(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
  if ((format & PERF_FORMAT_GROUP) == 0) return input.array<std::uint64_t>(times + per_counter);
  const std::uint64_t members = ByteReader(input).u64();
  if (members > max_record_bytes) input.fail("its group has more counters than a record holds");
  return input.array<std::uint64_t>(1 + times + members * per_counter);
}

void read_branches(const Event& event, bool with_index, ByteReader& input, Sample& sample) {
  const std::uint64_t count = input.u64();
  if (with_index) sample.hw_index = input.u64();
  sample.branches = input.array<Branch>(count);
  if (event.branch_option(branch_counters_bit)) {
    sample.branch_counters = input.array<std::uint64_t>(count);
  }
}

void read_user_state(const Event& event, ByteReader& input, Sample& sample) {
  if (event.samples(PERF_SAMPLE_REGS_USER)) sample.register_abi = input.u64();
  if (sample.register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
    sample.register_mask = event.attr.sample_regs_user;
    sample.registers = input.array<std::uint64_t>(words_in(sample.register_mask));
  }
  if (!event.samples(PERF_SAMPLE_STACK_USER)) return;
  const Bytes reserved = input.take(input.u64());
  if (reserved.empty()) return;
  const std::uint64_t used = input.u64();
  if (used > reserved.size()) input.fail("its stack copy is longer than the room for it");
  sample.stack = reserved.first(used);
}

/// Steps over the fields that follow the branch stack, to see whether they end with the record.
bool later_fields_fit(const Event& event, Bytes rest) {
  bool fits = true;
  const auto skip = [&](std::uint64_t size) {
    fits = fits && size <= rest.size();
    if (fits) rest = rest.subspan(size);
  };
  const auto word = [&] {
    std::uint64_t value = 0;
    if (rest.size() >= sizeof(value)) std::memcpy(&value, rest.data(), sizeof(value));
    skip(sizeof(value));
    return value;
  };
  const auto skip_registers = [&](std::uint64_t mask) {
    const std::uint64_t abi = word();
    fits = fits && abi <= PERF_SAMPLE_REGS_ABI_64;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) skip(sizeof(mask) * words_in(mask));
  };
  if (event.samples(PERF_SAMPLE_REGS_USER)) skip_registers(event.attr.sample_regs_user);
  if (const std::uint64_t size = event.samples(PERF_SAMPLE_STACK_USER) ? word() : 0) {
    skip(size);
    word();
  }
  skip(
      field_bytes(event, PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
  if (event.samples(PERF_SAMPLE_REGS_INTR)) skip_registers(event.attr.sample_regs_intr);
  skip(field_bytes(event, PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
                              PERF_SAMPLE_CODE_PAGE_SIZE));
  if (event.samples(PERF_SAMPLE_AUX)) skip(word());
  return fits && rest.empty();
}

/// A kernel that has no branch stack to attach writes the zero count alone, whatever the attr
/// says. Only the record's length gives that away.
bool has_hw_index(const Event& event, ByteReader input) {
  if (!event.branch_option(PERF_SAMPLE_BRANCH_HW_INDEX)) return false;
  if (input.u64() != 0) return true;
  const Bytes rest = input.take(input.remaining());
  const bool fits_with_index = rest.size() >= sizeof(std::uint64_t) &&
                               later_fields_fit(event, rest.subspan(sizeof(std::uint64_t)));
  return fits_with_index || !later_fields_fit(event, rest);
}

void read_sample(const Event& event, const RawRecord& raw, Sample& sample) {
  ByteReader input = raw.reader("sample record");
  const std::uint16_t misc = input.read<perf_event_header>().misc;
  sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  sample.exact_ip = (misc & PERF_RECORD_MISC_EXACT_IP) != 0;
  input.take(field_bytes(event, PERF_SAMPLE_IDENTIFIER));
  if (event.samples(PERF_SAMPLE_IP)) sample.ip = input.u64();
  read_thread_and_time(event, input, sample);
  if (event.samples(PERF_SAMPLE_ADDR)) sample.address = input.u64();
  read_cpu(event, input, sample);
  if (event.samples(PERF_SAMPLE_PERIOD)) {
    sample.period = input.u64();
  } else if (event.attr.freq == 0 && event.attr.sample_period != 0) {
    sample.period = event.attr.sample_period;
  }
  if (event.samples(PERF_SAMPLE_READ)) {
    sample.counter_words = read_counters(event.attr.read_format, input);
  }
  sample.layout.callchain = input.position();
  if (event.samples(PERF_SAMPLE_CALLCHAIN)) {
    sample.callchain = input.array<std::uint64_t>(input.u64());
  }
  sample.layout.raw_data = input.position();
  if (event.samples(PERF_SAMPLE_RAW)) input.take(input.u32());
  sample.layout.branch_stack = input.position();
  if (event.samples(PERF_SAMPLE_BRANCH_STACK)) {
    read_branches(event, has_hw_index(event, input), input, sample);
  }
  sample.layout.user_registers = input.position();
  read_user_state(event, input, sample);
  sample.layout.after_stack_copy = input.position();
  if (event.samples(PERF_SAMPLE_WEIGHT)) {
    sample.weight = input.u64();
  } else if (event.samples(PERF_SAMPLE_WEIGHT_STRUCT)) {
    sample.weight = static_cast<std::uint32_t>(input.u64());
  }
  if (event.samples(PERF_SAMPLE_DATA_SRC)) sample.data_source = input.u64();
  // The fields after these have no bearing on stacks, and the record's size steps over them.
}

void read_mmap(const perf_event_header& header, ByteReader& input, Mmap& mmap) {
  mmap.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  mmap.executable = (header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
  mmap.pid = input.u32();
  mmap.tid = input.u32();
  mmap.start = input.u64();
  mmap.length = input.u64();
  mmap.file_offset = input.u64();
  if (header.type == PERF_RECORD_MMAP2) {
    const std::size_t id_bytes = input.u32() & 0xffU;
    const Bytes id = input.take(build_id_field_bytes);
    if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
      mmap.build_id = hexadecimal_of(id.first(std::min(id_bytes, id.size())));
    }
    const std::uint32_t protection = input.u32();
    if (protection != 0) mmap.executable = (protection & PROT_EXEC) != 0;
    input.u32();
  }
  mmap.path = input.padded_text(input.remaining());
}

void read_task(const perf_event_header& header, ByteReader& input, Fork& task) {
  task.pid = input.u32();
  task.parent_pid = input.u32();
  task.tid = input.u32();
  task.parent_tid = input.u32();
  task.preexisting = (header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0;
}

KernelSymbol read_kernel_symbol(ByteReader& input) {
  KernelSymbol symbol{.start = input.u64(), .length = input.u32()};
  input.read<std::uint16_t>();  // its type
  symbol.is_gone = (input.read<std::uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
  symbol.name = input.padded_text(input.remaining());
  return symbol;
}

template <typename T>
T& start_record(const Stamp& stamp, Record& record) {
  T& value = record.emplace<T>();
  static_cast<Stamp&>(value) = stamp;
  return value;
}

}  // namespace

std::size_t trailer_bytes(const Event& event) {
  return event.attr.sample_id_all != 0 ? field_bytes(event, trailer_fields) : 0;
}

void RecordDecoder::index_events() {
  for (; indexed_events_ < events_->size(); ++indexed_events_) {
    for (const std::uint64_t id : (*events_)[indexed_events_].ids) {
      event_by_id_.emplace(id, static_cast<std::uint32_t>(indexed_events_));
    }
  }
}

std::optional<std::uint32_t> RecordDecoder::event_with_id(std::uint64_t id) const {
  if (id == 0) return 0;  // perf's own records
  const auto found = event_by_id_.find(id);
  if (found == event_by_id_.end()) return std::nullopt;
  return found->second;
}

std::optional<Stamp> RecordDecoder::stamp(const RawRecord& raw) const {
  if (events_->empty()) raw.reader("capture").fail("a record comes before any event is described");
  return raw.header().type == PERF_RECORD_SAMPLE ? sample_stamp(raw) : trailer_stamp(raw);
}

std::optional<Stamp> RecordDecoder::sample_stamp(const RawRecord& raw) const {
  ByteReader input = raw.body("sample record");
  Stamp stamp;
  const Event& first = events_->front();
  if (events_->size() > 1 && first.samples(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
    ByteReader at_id = input;
    if (!first.samples(PERF_SAMPLE_IDENTIFIER)) {
      at_id.take(field_bytes(
          first, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    }
    const auto event = event_with_id(at_id.u64());
    if (!event) return std::nullopt;
    stamp.event = *event;
  }
  const Event& event = (*events_)[stamp.event];
  input.take(field_bytes(event, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
  read_thread_and_time(event, input, stamp);
  return stamp;
}

std::optional<Stamp> RecordDecoder::trailer_stamp(const RawRecord& raw) const {
  Stamp stamp;
  const Event& first = events_->front();
  if (first.attr.sample_id_all == 0) return stamp;
  if (events_->size() > 1 && first.samples(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
    const std::size_t from_end =
        first.samples(PERF_SAMPLE_IDENTIFIER)
            ? sizeof(std::uint64_t)
            : field_bytes(first, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    const auto event = event_with_id(last_bytes(raw, from_end).u64());
    if (!event) return std::nullopt;
    stamp.event = *event;
  }
  const Event& event = (*events_)[stamp.event];
  ByteReader input = last_bytes(raw, field_bytes(event, trailer_fields));
  read_thread_and_time(event, input, stamp);
  read_cpu(event, input, stamp);
  return stamp;
}

void RecordDecoder::decode(const RawRecord& raw, const Stamp& stamp, Record& record) const {
  const Event& event = (*events_)[stamp.event];
  const perf_event_header header = raw.header();
  if (header.type == PERF_RECORD_SAMPLE) {
    read_sample(event, raw, start_record<Sample>(stamp, record));
    return;
  }
  ByteReader whole = raw.body("record");
  ByteReader input = whole.part(whole.remaining() - trailer_bytes(event));
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: read_mmap(header, input, start_record<Mmap>(stamp, record)); break;
    case PERF_RECORD_COMM: {
      auto& comm = start_record<Comm>(stamp, record);
      comm.pid = input.u32();
      comm.tid = input.u32();
      comm.name = input.padded_text(input.remaining());
      comm.from_exec = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      break;
    }
    case PERF_RECORD_FORK: read_task(header, input, start_record<Fork>(stamp, record)); break;
    case PERF_RECORD_EXIT: {
      Fork task{stamp};
      read_task(header, input, task);
      start_record<Exit>(task, record);
      break;
    }
    case PERF_RECORD_LOST:
      input.u64();  // the event's id
      [[fallthrough]];
    case PERF_RECORD_LOST_SAMPLES: start_record<Lost>(stamp, record).count = input.u64(); break;
    case PERF_RECORD_KSYMBOL:
      start_record<OtherRecord>(stamp, record).kernel_symbol = read_kernel_symbol(input);
      break;
    default: start_record<OtherRecord>(stamp, record);
  }
}

}  // namespace lbrsim::perfdata

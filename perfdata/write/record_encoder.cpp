#include "perfdata/write/record_encoder.hpp"

#include <sys/mman.h>

#include <stdexcept>

#include "perfdata/format/features.hpp"

namespace lbrsim::perfdata {
namespace {

std::uint16_t cpu_mode(bool in_kernel) {
  return in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

std::uint16_t misc_if(bool condition, std::uint16_t bit) { return condition ? bit : 0; }

class Encoder {
 public:
  Encoder(const Event& event, ByteWriter& output) : event_(&event), output_(&output) {}

  void operator()(const Sample& sample) {
    begin_record(PERF_RECORD_SAMPLE,
                 cpu_mode(sample.in_kernel) | misc_if(sample.exact_ip, PERF_RECORD_MISC_EXACT_IP),
                 *output_);
    field(PERF_SAMPLE_IDENTIFIER, id());
    field(PERF_SAMPLE_IP, sample.ip);
    thread_and_time(sample);
    field(PERF_SAMPLE_ADDR, sample.address);
    ids_and_cpu(sample);
    field(PERF_SAMPLE_PERIOD, sample.period);
    if (event_->samples(PERF_SAMPLE_READ)) output_->append(std::as_bytes(sample.counter_words));
    if (field(PERF_SAMPLE_CALLCHAIN, sample.callchain.size())) {
      output_->append(std::as_bytes(sample.callchain));
    }
    if (field(PERF_SAMPLE_BRANCH_STACK, sample.branches.size())) {
      if (event_->branch_option(PERF_SAMPLE_BRANCH_HW_INDEX)) output_->u64(sample.hw_index);
      output_->append(std::as_bytes(sample.branches));
      if (event_->branch_option(branch_counters_bit)) {
        output_->append(std::as_bytes(sample.branch_counters));
      }
    }
    user_state(sample);
    field(PERF_SAMPLE_WEIGHT_TYPE, sample.weight);
    field(PERF_SAMPLE_DATA_SRC, sample.data_source);
  }

  void operator()(const Mmap& mmap) {
    const bool has_id = !mmap.build_id.empty();
    begin_record(PERF_RECORD_MMAP2,
                 cpu_mode(mmap.in_kernel) | misc_if(has_id, PERF_RECORD_MISC_MMAP_BUILD_ID) |
                     misc_if(!mmap.executable, PERF_RECORD_MISC_MMAP_DATA),
                 *output_);
    output_->put(std::array{mmap.pid, mmap.tid});
    output_->put(std::array{mmap.start, mmap.length, mmap.file_offset});
    output_->u32(
        static_cast<std::uint32_t>(std::min(mmap.build_id.size() / 2, build_id_field_bytes)));
    put_build_id(mmap.build_id, *output_);
    output_->u32(PROT_READ | (mmap.executable ? PROT_EXEC : 0U) |
                 (mmap.writable ? PROT_WRITE : 0U));
    output_->u32(MAP_PRIVATE);
    output_->padded_text(mmap.path, sizeof(std::uint64_t));
    trailer(mmap);
  }

  void operator()(const Comm& comm) {
    begin_record(PERF_RECORD_COMM, misc_if(comm.from_exec, PERF_RECORD_MISC_COMM_EXEC), *output_);
    output_->put(std::array{comm.pid, comm.tid});
    output_->padded_text(comm.name, sizeof(std::uint64_t));
    trailer(comm);
  }

  void operator()(const Fork& fork) { task(PERF_RECORD_FORK, fork); }
  void operator()(const Exit& exit) { task(PERF_RECORD_EXIT, {exit, exit.pid, exit.pid}); }

  void operator()(const Lost& lost) {
    begin_record(PERF_RECORD_LOST, 0, *output_);
    output_->put(std::array{id(), lost.count});
    trailer(lost);
  }

  void operator()(const OtherRecord& other) {
    if (!other.kernel_symbol)
      throw std::logic_error("a record of another type can only be copied as it was stored");
    const KernelSymbol& symbol = *other.kernel_symbol;
    begin_record(PERF_RECORD_KSYMBOL, 0, *output_);
    output_->u64(symbol.start);
    output_->u32(symbol.length);
    output_->put(std::array<std::uint16_t, 2>{
        PERF_RECORD_KSYMBOL_TYPE_UNKNOWN,
        misc_if(symbol.is_gone, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)});
    output_->padded_text(symbol.name, sizeof(std::uint64_t));
    trailer(other);
  }

 private:
  std::uint64_t id() const { return event_->ids.empty() ? 0 : event_->ids.front(); }

  bool field(std::uint64_t bit, std::uint64_t value) {
    if (event_->samples(bit)) output_->u64(value);
    return event_->samples(bit);
  }

  void thread_and_time(const Stamp& stamp) {
    if (event_->samples(PERF_SAMPLE_TID)) output_->put(std::array{stamp.pid, stamp.tid});
    field(PERF_SAMPLE_TIME, stamp.time);
  }

  void ids_and_cpu(const Stamp& stamp) {
    field(PERF_SAMPLE_ID, id());
    field(PERF_SAMPLE_STREAM_ID, id());
    field(PERF_SAMPLE_CPU, stamp.cpu);
  }

  void user_state(const Sample& sample) {
    if (field(PERF_SAMPLE_REGS_USER,
              sample.registers.empty() ? PERF_SAMPLE_REGS_ABI_NONE : PERF_SAMPLE_REGS_ABI_64)) {
      output_->append(std::as_bytes(sample.registers));
    }
    // The kernel reserves what was asked for, as far as the record has room, however little it
    // copies.
    constexpr std::size_t most_other_bytes = 5 * sizeof(std::uint64_t);
    const std::size_t room =
        max_record_bytes - std::min(max_record_bytes, output_->size() + most_other_bytes);
    const std::size_t asked = std::min<std::size_t>(event_->attr.sample_stack_user, room);
    const std::uint64_t reserved = round_up(
        sample.stack.empty() ? 0 : std::max(sample.stack.size(), asked), sizeof(std::uint64_t));
    if (field(PERF_SAMPLE_STACK_USER, reserved) && reserved > 0) {
      output_->append(sample.stack);
      output_->zeros(reserved - sample.stack.size());
      output_->u64(sample.stack.size());
    }
  }

  void task(std::uint32_t type, const Fork& task) {
    begin_record(type, misc_if(task.preexisting, PERF_RECORD_MISC_FORK_EXEC), *output_);
    output_->put(std::array{task.pid, task.parent_pid, task.tid, task.parent_tid});
    output_->u64(task.time);
    trailer(task);
  }

  void trailer(const Stamp& stamp) {
    if (event_->attr.sample_id_all == 0) return;
    thread_and_time(stamp);
    ids_and_cpu(stamp);
    field(PERF_SAMPLE_IDENTIFIER, id());
  }

  const Event* event_;
  ByteWriter* output_;
};

}  // namespace

void encode_record(const Record& record, const Event& event, ByteWriter& output) {
  std::visit(Encoder(event, output), record);
  end_record(output);
}

void encode_kernel_symbol(std::uint64_t address, std::string_view name, const Event& event,
                          ByteWriter& output) {
  encode_record(
      OtherRecord{{.pid = 0, .tid = 0, .cpu = 0}, KernelSymbol{address, 1, std::string(name)}},
      event, output);
}

void begin_record(std::uint32_t type, std::uint16_t misc, ByteWriter& output) {
  output.clear();
  output.put(perf_event_header{type, misc, 0});
}

void end_record(ByteWriter& output) {
  if (output.size() > max_record_bytes) throw std::length_error("a record cannot exceed 64 KiB");
  output.patch(offsetof(perf_event_header, size), static_cast<std::uint16_t>(output.size()));
}

}  // namespace lbrsim::perfdata

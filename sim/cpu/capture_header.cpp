#include "sim/cpu/capture_header.hpp"

#include "perfdata/format/layout.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint32_t atom_pmu_type = 8;

/// What the events of one capture have in common.
perf_event_attr common_attr(const CpuModel& cpu, const Sampling& sampling) {
  perf_event_attr attr{};
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                     PERF_SAMPLE_PERIOD;
  if (sampling.system_wide) attr.sample_type |= PERF_SAMPLE_CPU;
  if (cpu.hybrid || sampling.anchor_every != 0) attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
  attr.read_format = PERF_FORMAT_ID;
  attr.disabled = attr.inherit = attr.sample_id_all = 1;
  if (!sampling.system_wide) attr.enable_on_exec = 1;
  if (!sampling.kernel) attr.exclude_kernel = attr.exclude_hv = 1;
  return attr;
}

void ask_for_stack_copy(std::uint32_t bytes, perf_event_attr& attr) {
  attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = unwinding_registers;
  attr.sample_stack_user = bytes;
  attr.exclude_callchain_user = 1;
}

void ask_for_ring(const Sampling& sampling, perf_event_attr& attr) {
  attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  if (sampling.branch_types) attr.branch_sample_type |= PERF_SAMPLE_BRANCH_TYPE_SAVE;
  if (sampling.mode == LbrMode::branches) {
    attr.branch_sample_type |= sampling.filter.bits;
    if (sampling.has_made_up_timing && !sampling.keep_flags)
      attr.branch_sample_type |= PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
    return;
  }
  attr.branch_sample_type |= PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
  if (!sampling.keep_flags)
    attr.branch_sample_type |= PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
  if (sampling.hw_index) attr.branch_sample_type |= PERF_SAMPLE_BRANCH_HW_INDEX;
}

perf_event_attr sampling_attr(const CpuModel& cpu, const Sampling& sampling) {
  perf_event_attr attr = common_attr(cpu, sampling);
  attr.type = PERF_TYPE_HARDWARE;
  attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  attr.sample_period = std::max<std::uint64_t>(sampling.period, 1);
  if (!sampling.has_callchain()) attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_CALLCHAIN};
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
  if (sampling.copies_any_stack()) attr.mmap_data = 1;
  if (sampling.precise) attr.precise_ip = 3;
  if (sampling.has_ring()) ask_for_ring(sampling, attr);
  if (sampling.has_stack_copy()) {
    ask_for_stack_copy(sampling.copy_bytes, attr);
  } else if (sampling.stack_pointer) {
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = register_bit(perfdata::UserRegister::sp);
  }
  return attr;
}

perf_event_attr anchor_attr(const CpuModel& cpu, const Sampling& sampling) {
  perf_event_attr attr = common_attr(cpu, sampling);
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_CPU_CLOCK;
  attr.sample_period = sampling.period * sampling.anchor_every;
  ask_for_stack_copy(sampling.anchor_bytes, attr);
  return attr;
}

/// Makes it the raw event that counts taken branches on that PMU, under perf's name for it.
void count_taken_branches(const CpuModel& cpu, std::uint32_t pmu_type, perfdata::Event& event) {
  event.attr.type = pmu_type;
  event.attr.config = pmu_type == atom_pmu_type ? 0xc0c4 : 0x20c4;
  event.name = "br_inst_retired.near_taken";
  if (cpu.design == CpuModel::Design::amd) {
    event.attr.config = 0xc4;
    event.name = "ex_ret_brn_tkn";
  } else if (cpu.pmu_name == "goldmont") {
    event.attr.config = 0x80c4;
    event.name = "br_inst_retired.all_taken_branches";
  }
}

}  // namespace

perfdata::Metadata capture_header(const CpuModel& cpu, const Sampling& sampling,
                                  unsigned cpu_count) {
  perfdata::Metadata metadata{.arch = "x86_64",
                              .cpuid = std::string(cpu.cpuid),
                              .cpu_count = cpu_count,
                              .command_line = {"lbrsim", "record"},
                              .branch_mode = sampling.mode == LbrMode::branches,
                              .is_pipe = sampling.pipe};
  if (sampling.system_wide) metadata.command_line.emplace_back("-a");
  if (sampling.call_graph != CallGraph::lbr)
    metadata.command_line.push_back("--call-graph=" + std::string(name_of(sampling.call_graph)));
  if (sampling.true_callchain) metadata.command_line.emplace_back("-g");
  if (sampling.has_made_up_timing && sampling.keep_flags)
    metadata.command_line.emplace_back(perfdata::made_up_timing_word);
  const auto add_pmu = [&](const std::string& pmu, std::uint32_t type) {
    perfdata::Event event{
        sampling_attr(cpu, sampling), "instructions", {metadata.events.size() + 1}};
    if (cpu.hybrid) event.attr.config |= std::uint64_t{type} << PERF_PMU_TYPE_SHIFT;
    if (sampling.counts_branches) count_taken_branches(cpu, type, event);
    if (cpu.hybrid) event.name = pmu + "/" + event.name + "/";
    metadata.events.push_back(event);
    metadata.pmu_names[type] = pmu;
    if (!sampling.capabilities) return;
    metadata.pmu_capabilities[pmu] = {{"branches", std::to_string(sampling.ring_depth)},
                                      {"pmu_name", std::string(cpu.pmu_name)}};
  };
  add_pmu(cpu.hybrid ? "cpu_core" : "cpu", PERF_TYPE_RAW);
  if (cpu.hybrid) add_pmu("cpu_atom", atom_pmu_type);
  if (sampling.anchor_every != 0) {
    metadata.events.push_back(
        {anchor_attr(cpu, sampling), "cpu-clock", {metadata.events.size() + 1}});
  }
  return metadata;
}

}  // namespace lbrsim::sim

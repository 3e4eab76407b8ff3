#include "sim/cpu/lbr_driver.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"

namespace lbrsim::sim {
namespace {

using perfdata::Branch;
using Design = CpuModel::Design;

constexpr std::uint32_t atom_pmu_type = 8;

std::uint64_t bit_if(bool condition, std::uint64_t bits) { return condition ? bits : 0; }

}  // namespace

LbrDriver::LbrDriver(const CpuModel& cpu, const Sampling& sampling)
    : cpu_(&cpu), sampling_(sampling) {
  if (sampling.mode == LbrMode::call_stack && !cpu.has_call_stack_mode()) {
    throw InputError(fmt::format(
        "{} has no call-stack mode; it records plain branches only ('mode: branches' in a "
        "scenario's sampling, or -b)",
        cpu.name));
  }
}

perf_event_attr LbrDriver::attr() const {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_HARDWARE;
  attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  attr.sample_period = std::max<std::uint64_t>(sampling_.period, 1);
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                     PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK |
                     bit_if(sampling_.system_wide, PERF_SAMPLE_CPU) |
                     bit_if(cpu_->hybrid, PERF_SAMPLE_IDENTIFIER) |
                     bit_if(sampling_.stack_pointer, PERF_SAMPLE_REGS_USER);
  attr.sample_regs_user = bit_if(sampling_.stack_pointer, register_bit(perfdata::UserRegister::sp));
  attr.read_format = PERF_FORMAT_ID;
  attr.disabled = attr.inherit = attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = 1;
  attr.task = attr.sample_id_all = 1;
  if (!sampling_.system_wide) attr.enable_on_exec = 1;
  if (!sampling_.kernel) attr.exclude_kernel = attr.exclude_hv = 1;
  if (ip_is_precise()) attr.precise_ip = 3;
  attr.branch_sample_type = bit_if(sampling_.branch_types, PERF_SAMPLE_BRANCH_TYPE_SAVE);
  if (sampling_.mode == LbrMode::branches) {
    attr.branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
  } else {
    attr.branch_sample_type |=
        PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
        bit_if(!sampling_.keep_flags, PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES) |
        bit_if(sampling_.hw_index, PERF_SAMPLE_BRANCH_HW_INDEX);
  }
  return attr;
}

perfdata::Metadata LbrDriver::metadata(unsigned cpu_count) const {
  perfdata::Metadata metadata{.arch = "x86_64",
                              .cpuid = std::string(cpu_->cpuid),
                              .cpu_count = cpu_count,
                              .command_line = {"lbrsim", "record"},
                              .branch_mode = sampling_.mode == LbrMode::branches,
                              .is_pipe = sampling_.pipe};
  if (sampling_.system_wide) metadata.command_line.emplace_back("-a");
  const auto add_pmu = [&](const std::string& pmu, std::uint32_t type) {
    perfdata::Event event{attr(), "instructions", {metadata.events.size() + 1}};
    if (cpu_->hybrid) {
      event.attr.config |= std::uint64_t{type} << PERF_PMU_TYPE_SHIFT;
      event.name = pmu + "/instructions/";
    }
    metadata.events.push_back(event);
    metadata.pmu_names[type] = pmu;
    if (!sampling_.capabilities) return;
    metadata.pmu_capabilities[pmu] = {{"branches", std::to_string(cpu_->depth)},
                                      {"pmu_name", std::string(cpu_->pmu_name)}};
  };
  add_pmu(cpu_->hybrid ? "cpu_core" : "cpu", PERF_TYPE_RAW);
  if (cpu_->hybrid) add_pmu("cpu_atom", atom_pmu_type);
  return metadata;
}

bool LbrDriver::ip_is_precise() const { return sampling_.precise && cpu_->design != Design::amd; }

bool LbrDriver::saves_on_switch() const {
  return sampling_.mode == LbrMode::call_stack && !sampling_.system_wide;
}

bool LbrDriver::skips_info_register() const {
  return cpu_->has_info_register && !entries_are_precise() &&
         sampling_.mode == LbrMode::call_stack && !sampling_.keep_flags;
}

void LbrDriver::read_entries(const Lbr& lbr, std::vector<Branch>& entries) {
  const bool is_ring = cpu_->design == Design::ring;
  const bool reads_every_slot =
      is_ring && sampling_.mode == LbrMode::branches && !entries_are_precise();
  // The software filter runs only when something is to be filtered or classified.
  const bool keeps_empty_slots = reads_every_slot && sampling_.kernel && !sampling_.branch_types;
  entries.clear();
  unsigned age = 0;
  for (; age < lbr.depth() && (reads_every_slot || !lbr.entry(age).is_empty()); ++age) {
    const Lbr::Slot& slot = lbr.entry(age);
    if (slot.is_empty()) {
      if (keeps_empty_slots) entries.emplace_back();
      continue;
    }
    if (is_ring && sampling_.mode == LbrMode::call_stack && Lbr::is_zero_length_call(slot))
      continue;
    entries.push_back({raw(slot.from), raw(slot.to), flags_of(slot)});
  }
  register_reads_ += reads_for(age, age < lbr.depth());
}

std::uint64_t LbrDriver::flags_of(const Lbr::Slot& slot) const {
  const bool has_type = sampling_.branch_types || cpu_->design == Design::architectural;
  const std::uint64_t type =
      bit_if(has_type, static_cast<std::uint64_t>(slot.type) << Branch::type_shift);
  if (skips_info_register()) return type;
  return type | (slot.mispredicted ? Branch::mispredicted_bit : Branch::predicted_bit) |
         bit_if(cpu_->counts_cycles, std::uint64_t{slot.cycles} << Branch::cycles_shift);
}

std::uint64_t LbrDriver::reads_for(unsigned entry_count, bool found_empty_slot) const {
  switch (cpu_->design) {
    case Design::architectural: return entries_are_precise() ? 0 : 1;  // one XSAVES
    case Design::amd: return 2 * std::uint64_t{cpu_->depth};
    case Design::ring: break;
  }
  constexpr std::uint64_t top_of_stack = 1;
  if (entries_are_precise()) return top_of_stack;
  const std::uint64_t per_entry = cpu_->has_info_register && !skips_info_register() ? 3 : 2;
  return top_of_stack + per_entry * entry_count + (found_empty_slot ? 2 : 0);
}

std::uint64_t LbrDriver::hw_index(const Lbr& lbr) const {
  if (cpu_->design == Design::ring) return lbr.top();
  return entries_are_precise() ? perfdata::no_hw_index : 0;
}

perfdata::Sample LbrDriver::make_sample(const perfdata::Stamp& stamp, const Interruption& where,
                                        std::span<const Branch> entries, const Lbr& lbr) {
  perfdata::Sample sample{stamp};
  sample.in_kernel = !where.kernel_frames.empty();
  sample.exact_ip = ip_is_precise();
  sample.ip = raw(sample.in_kernel ? where.kernel_frames.front() : where.user_ip);
  callchain_.clear();
  if (sample.in_kernel) callchain_.push_back(PERF_CONTEXT_KERNEL);
  for (const Address frame : where.kernel_frames) callchain_.push_back(raw(frame));
  callchain_.insert(callchain_.end(), {PERF_CONTEXT_USER, raw(where.user_ip)});
  for (const Address frame : where.frame_chain) callchain_.push_back(raw(frame));
  sample.callchain = callchain_;
  sample.branches = entries;
  sample.hw_index = hw_index(lbr);
  if (sampling_.stack_pointer) {
    stack_pointer_ = raw(where.stack_pointer);
    sample.register_mask = register_bit(perfdata::UserRegister::sp);
    sample.registers = {&stack_pointer_, 1};
  }
  return sample;
}

}  // namespace lbrsim::sim

#include "sim/cpu/lbr_driver.hpp"

#include <fmt/core.h>

#include <ranges>

#include "base/errors.hpp"
#include "sim/cpu/capture_header.hpp"

namespace lbrsim::sim {
namespace {

using perfdata::Branch;
using Design = CpuModel::Design;

std::uint64_t bit_if(bool condition, std::uint64_t bits) { return condition ? bits : 0; }

Address ip_of(const Moment& moment) {
  return moment.kernel_frames.empty() ? moment.user_ip : moment.kernel_frames.front();
}

}  // namespace

Sampling settled_for(const CpuModel& cpu, Sampling sampling) {
  if (sampling.ring_depth == 0) sampling.ring_depth = cpu.depth;
  sampling.precise = sampling.precise && cpu.has_pebs();
  sampling.pebs_timing = sampling.pebs_timing && sampling.precise;
  sampling.ring_per_core_type =
      sampling.ring_per_core_type && cpu.hybrid && sampling.has_lbr_call_stacks();
  if (sampling.mode != LbrMode::branches) {
    sampling.counts_branches = sampling.true_callchain = sampling.has_made_up_timing = false;
    sampling.filter = {};
  }
  sampling.true_callchain = sampling.true_callchain && sampling.call_graph == CallGraph::lbr;
  sampling.branch_types =
      sampling.branch_types || sampling.filter.has(PERF_SAMPLE_BRANCH_TYPE_SAVE);
  return sampling;
}

LbrDriver::LbrDriver(const CpuModel& cpu, const Sampling& sampling)
    : cpu_(&cpu), sampling_(settled_for(cpu, sampling)) {
  if (sampling.has_lbr_call_stacks() && !cpu.has_call_stack_mode()) {
    throw InputError(fmt::format(
        "{} has no call-stack mode; it records plain branches only ('mode: branches' in a "
        "scenario's sampling, or -b)",
        cpu.name));
  }
  const BranchFilter& filter = sampling_.filter;
  if (!filter.keeps_level(PERF_SAMPLE_BRANCH_USER) &&
      !(sampling.kernel && filter.keeps_level(PERF_SAMPLE_BRANCH_KERNEL))) {
    throw InputError("the branch filter keeps no level that this run has branches at; add 'u'");
  }
  if (sampling.anchor_every != 0 && sampling_.counts_branches)
    throw InputError("anchors need a period of instructions, and not of branches");
  if (sampling.anchor_every != 0 && sampling.period == 0)
    throw InputError("anchors come once in so many periods, and 'period: manual' has none");
  if (sampling.anchor_every != 0 && sampling.has_stack_copy() &&
      sampling.anchor_bytes <= sampling.copy_bytes) {
    throw InputError(fmt::format("anchors of {} bytes would add nothing to stack copies of {}",
                                 sampling.anchor_bytes, sampling.copy_bytes));
  }
}

perfdata::Metadata LbrDriver::metadata(unsigned cpu_count) const {
  return capture_header(*cpu_, sampling_, cpu_count);
}

bool LbrDriver::saves_on_switch() const {
  return sampling_.mode == LbrMode::call_stack && !sampling_.system_wide;
}

bool LbrDriver::skips_info_register() const {
  const bool wants_none = sampling_.mode == LbrMode::call_stack
                              ? !sampling_.keep_flags
                              : sampling_.filter.has(PERF_SAMPLE_BRANCH_NO_FLAGS) &&
                                    sampling_.filter.has(PERF_SAMPLE_BRANCH_NO_CYCLES);
  return cpu_->has_info_register && !entries_are_precise() && wants_none;
}

bool LbrDriver::passes_filter(const Lbr::Slot& slot, const CallCheck& holds_call) const {
  if (!cpu_->has_software_filter() || sampling_.mode != LbrMode::call_stack) return true;
  return !Lbr::is_zero_length_call(slot) && (!holds_call || holds_call(slot.from));
}

void LbrDriver::read_entries(const Lbr& lbr, std::vector<Branch>& entries,
                             const CallCheck& holds_call) {
  const bool is_ring = cpu_->design == Design::ring;
  const bool reads_every_slot =
      is_ring && sampling_.mode == LbrMode::branches && !entries_are_precise();
  // The software filter runs only when something is to be filtered or classified.
  const bool keeps_empty_slots = reads_every_slot && sampling_.kernel && !sampling_.branch_types &&
                                 sampling_.filter.has(PERF_SAMPLE_BRANCH_ANY) &&
                                 !sampling_.filter.has(PERF_SAMPLE_BRANCH_PLM_ALL);
  entries.clear();
  unsigned age = 0;
  for (; age < lbr.depth() && (reads_every_slot || !lbr.entry(age).is_empty()); ++age) {
    const Lbr::Slot& slot = lbr.entry(age);
    if (slot.is_empty()) {
      if (keeps_empty_slots) entries.emplace_back();
      continue;
    }
    if (passes_filter(slot, holds_call))
      entries.push_back({raw(slot.from), raw(slot.to), flags_of(slot)});
  }
  register_reads_ += reads_for(age, age < lbr.depth());
}

std::uint64_t LbrDriver::flags_of(const Lbr::Slot& slot) const {
  const bool has_type = sampling_.branch_types || cpu_->design == Design::architectural;
  const std::uint64_t type =
      bit_if(has_type, static_cast<std::uint64_t>(slot.type) << Branch::type_shift);
  if (skips_info_register() || (sampling_.has_made_up_timing && !sampling_.keep_flags)) return type;
  return type | (slot.mispredicted ? Branch::mispredicted_bit : Branch::predicted_bit) |
         bit_if(cpu_->counts_cycles, std::uint64_t{slot.cycles} << Branch::cycles_shift);
}

std::uint64_t LbrDriver::reads_for(unsigned entry_count, bool found_empty_slot) const {
  switch (cpu_->design) {
    case Design::architectural: return entries_are_precise() ? 0 : 1;  // one XSAVES
    case Design::amd: return 2 * std::uint64_t{sampling_.ring_depth};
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

const Moment& LbrDriver::ip_moment(const SampleFacts& facts) const {
  return ip_is_precise() ? facts.before : facts.interrupt;
}

const Moment& LbrDriver::ring_moment(const SampleFacts& facts) const {
  if (!entries_are_precise()) return facts.interrupt;
  return sampling_.pebs_timing ? facts.after : facts.before;
}

const Moment& LbrDriver::stack_pointer_moment(const SampleFacts& facts) const {
  return sampling_.late_stack_pointer ? facts.interrupt : ring_moment(facts);
}

void LbrDriver::start_callchain(const Moment& moment) {
  callchain_.clear();
  if (!moment.kernel_frames.empty()) callchain_.push_back(PERF_CONTEXT_KERNEL);
  for (const Address frame : moment.kernel_frames) callchain_.push_back(raw(frame));
}

void LbrDriver::add_stack_copy(const Interruption& where, std::uint32_t bytes,
                               perfdata::Sample& sample) {
  constexpr std::uint64_t interrupts_enabled = 0x202;
  constexpr std::uint64_t user_code_segment = 0x33;
  constexpr std::uint64_t user_stack_segment = 0x2b;
  const auto [ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12, r13, r14, r15] =
      where.registers;
  registers_ = {ax, bx, cx, dx, si, di, bp, raw(where.stack_pointer), raw(where.user_ip)};
  registers_.insert(registers_.end(), {interrupts_enabled, user_code_segment, user_stack_segment});
  registers_.insert(registers_.end(), {r8, r9, r10, r11, r12, r13, r14, r15});
  sample.register_mask = unwinding_registers;
  sample.registers = registers_;
  // The kernel shortens a copy that would make the record too long.
  constexpr std::size_t most_fixed_fields = 12;
  const std::size_t other_bytes =
      sizeof(std::uint64_t) * (most_fixed_fields + callchain_.size() + registers_.size()) +
      sample.branches.size_bytes();
  const std::size_t room = std::min<std::size_t>(bytes, Sampling::max_copy_bytes - other_bytes);
  sample.stack = Bytes(where.stack).first(std::min(room, where.stack.size()));
}

perfdata::Sample LbrDriver::make_sample(const perfdata::Stamp& stamp, const SampleFacts& facts,
                                        const CallCheck& holds_call) {
  perfdata::Sample sample{stamp};
  const Moment& sampled = ip_moment(facts);
  sample.in_kernel = !sampled.kernel_frames.empty();
  sample.exact_ip = ip_is_precise();
  sample.ip = raw(ip_of(sampled));
  if (sampling_.has_ring()) {
    read_entries(*ring_moment(facts).ring, entries_, holds_call);
    sample.branches = entries_;
    sample.hw_index = hw_index(*facts.interrupt.ring);
  }
  const Moment& walked = sampling_.pebs_timing ? facts.interrupt : sampled;
  start_callchain(walked);
  if (sampling_.has_stack_copy()) {
    add_stack_copy(facts.interrupt, sampling_.copy_bytes, sample);
  } else {
    callchain_.insert(callchain_.end(), {PERF_CONTEXT_USER, raw(walked.user_ip)});
    if (sampling_.has_frame_chain()) {
      // The kernel's limit counts its own frames and the ip, but not the markers.
      const std::size_t room = PERF_MAX_STACK_DEPTH - 1 - walked.kernel_frames.size();
      for (const Address frame : facts.interrupt.frame_chain | std::views::take(room))
        callchain_.push_back(raw(frame));
    }
    if (sampling_.stack_pointer) {
      registers_ = {raw(stack_pointer_moment(facts).stack_pointer)};
      sample.register_mask = register_bit(perfdata::UserRegister::sp);
      sample.registers = registers_;
    }
  }
  if (sampling_.has_callchain()) sample.callchain = callchain_;
  return sample;
}

perfdata::Sample LbrDriver::make_anchor(const perfdata::Stamp& stamp, const Interruption& where) {
  perfdata::Sample sample{stamp};
  sample.event = anchor_event(*cpu_);
  sample.in_kernel = !where.kernel_frames.empty();
  sample.ip = raw(ip_of(where));
  sample.period = sampling_.period * sampling_.anchor_every;
  start_callchain(where);
  sample.callchain = callchain_;
  add_stack_copy(where, sampling_.anchor_bytes, sample);
  return sample;
}

}  // namespace lbrsim::sim

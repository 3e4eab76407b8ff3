#include "cli/common/sampling_flags.hpp"

#include <limits>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::cli {

void declare_cpu(Arguments& arguments, const sim::CpuModel*& cpu, const std::string& help) {
  arguments.choice("--cpu", "CPU", sim::cpu_model_names(), help,
                   [&cpu](std::size_t chosen) { cpu = &sim::cpu_models()[chosen]; });
}

void declare_user_registers(Arguments& arguments, bool& stack_pointer) {
  arguments.choice("--user-regs", "register", {"sp"}, "Record the stack pointer with each sample",
                   [&](std::size_t /*name*/) { stack_pointer = true; });
}

void SamplingFlags::declare(Arguments& arguments, const std::string& period_help) {
  arguments.count("-c,--count,--period", period, 1, sim::limits::instructions, period_help);
  arguments.flag("-b,--branch-any", plain_branches,
                 "Record plain branches instead of LBR call stacks");
  arguments.flag("--keep-flags", keep_flags, "Record flags and cycles with LBR call stacks");
  declare_user_registers(arguments, stack_pointer);
}

void SamplingFlags::apply_to(sim::Sampling& sampling) const {
  sampling.period = period.value_or(sampling.period);
  if (plain_branches) sampling.mode = sim::LbrMode::branches;
  if (keep_flags) sampling.keep_flags = true;
  if (stack_pointer) sampling.stack_pointer = true;
}

void MachineFlags::declare(Arguments& arguments, const std::string& period_help,
                           const std::string& frequency_help) {
  constexpr std::uint64_t page_bytes = 4096;
  constexpr std::uint64_t most_pages = 1U << 18U;
  arguments.count("-F,--freq", frequency, 1, std::numeric_limits<std::int32_t>::max(),
                  frequency_help);
  SamplingFlags::declare(arguments, period_help);
  arguments.option("-m,--mmap-pages", "N", "The size of each CPU's buffer, in pages of 4 KiB",
                   [this](const std::string& pages) {
                     buffer_bytes = count_in(pages, 1, most_pages) * page_bytes;
                   });
}

void MachineFlags::check_branches(bool wants_lbr_call_stacks) const {
  if (plain_branches && wants_lbr_call_stacks)
    throw InputError("the LBR holds either call stacks or plain branches; leave out -b or lbr");
}

perfdata::EventRequest MachineFlags::request(bool wants_lbr_call_stacks) const {
  using Branches = perfdata::EventRequest::Branches;
  check_branches(wants_lbr_call_stacks);
  if (frequency && period) throw InputError("give either -F or --period, not both");
  perfdata::EventRequest request{
      .branches = wants_lbr_call_stacks ? Branches::call_stack : Branches::none,
      .keep_flags = keep_flags,
      .stack_pointer = stack_pointer,
      .period = period};
  if (plain_branches) request.branches = Branches::any;
  request.frequency = frequency.value_or(request.frequency);
  return request;
}

}  // namespace lbrsim::cli

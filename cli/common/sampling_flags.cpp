#include "cli/common/sampling_flags.hpp"

#include <fmt/core.h>

#include <array>
#include <limits>

#include "base/errors.hpp"
#include "base/files/bytes.hpp"
#include "base/text/numbers.hpp"
#include "cli/common/console.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::cli {
namespace {

/// Cuts ",BYTES" off `text`. As in perf, the size is rounded up to whole words.
std::optional<std::uint32_t> take_copy_bytes(std::string_view& text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  const std::uint64_t bytes = count_in(text.substr(comma + 1), 1, sim::Sampling::max_copy_bytes);
  text = text.substr(0, comma);
  return static_cast<std::uint32_t>(round_up(bytes, sizeof(std::uint64_t)));
}

std::uint64_t frequency_in(std::string_view text) {
  constexpr std::int64_t kernels_usual_limit = 100'000;
  constexpr std::array<std::string_view, 1> words{"max"};
  if (!find_choice(text, words)) return count_in(text, 1, std::numeric_limits<std::int32_t>::max());
  return static_cast<std::uint64_t>(
      perfdata::Host::read().max_sample_rate.value_or(kernels_usual_limit));
}

/// As in perf, a bare number counts pages.
std::size_t buffer_bytes_in(std::string_view text) {
  constexpr std::uint64_t page_bytes = 4096;
  constexpr std::uint64_t most_bytes = 1U << 30U;
  constexpr std::string_view units = "BKMG";
  std::uint64_t unit_bytes = page_bytes;
  auto count = parse_count(text);
  if (const std::size_t unit = units.find(text.back()); !count && unit != std::string_view::npos) {
    unit_bytes = std::uint64_t{1} << (10 * unit);
    count = parse_count(text.substr(0, text.size() - 1));
  }
  if (count && *count > 0 && *count <= most_bytes / unit_bytes) return *count * unit_bytes;
  throw InputError(fmt::format(
      "expected a number of pages or a size in B, K, M or G, from 1B to 1G, found '{}'", text));
}

}  // namespace

void declare_cpu(Arguments& arguments, const sim::CpuModel*& cpu, const std::string& help) {
  arguments.choice("--cpu", "CPU", sim::cpu_model_names(), help,
                   [&cpu](std::size_t chosen) { cpu = &sim::cpu_models()[chosen]; });
}

std::size_t choose_call_graph(std::string_view text, std::span<const std::string_view> kinds,
                              std::uint32_t& copy_bytes) {
  const std::string_view name = text.substr(0, text.find(','));
  const std::size_t kind = choose("call graph", name, kinds);
  if (name != text && kinds[kind] != name_of(sim::CallGraph::dwarf))
    throw InputError("only dwarf takes a value after a comma: the size of its stack copies");
  copy_bytes = take_copy_bytes(text).value_or(copy_bytes);
  return kind;
}

void declare_user_registers(Arguments& arguments, bool& stack_pointer) {
  arguments.choice("--user-regs", "register", {"sp"}, "Record the stack pointer with each sample",
                   [&](std::size_t /*name*/) { stack_pointer = true; });
}

void SamplingFlags::declare(Arguments& arguments, const std::string& period_help) {
  arguments.count("-c,--count,--period", period, 1, sim::limits::instructions, period_help);
  arguments.flag("-b,--branch-any", plain_branches,
                 "Record plain branches instead of LBR call stacks");
  arguments.flag(
      "--keep-flags", keep_flags,
      "Record flags and cycles with LBR call stacks, and made-up ones with traced branches");
  declare_user_registers(arguments, stack_pointer);
}

void SamplingFlags::apply_to(sim::Sampling& sampling) const {
  sampling.period = period.value_or(sampling.period);
  if (period) sampling.counts_branches = false;
  if (plain_branches) sampling.mode = sim::LbrMode::branches;
  if (keep_flags) sampling.keep_flags = true;
  if (stack_pointer) sampling.stack_pointer = true;
}

void RecordingFlags::declare(Arguments& arguments) {
  arguments.flag("--precise", precise, "Time each sample as PEBS does, for perf's default event");
  declare_anchors(arguments);
  arguments.choices("--kernel-quirks", "quirk", {"late-stack-pointer", "ring-per-core-type"},
                    "Behave as some releases of Linux do", [this](std::size_t quirk) {
                      (quirk == 0 ? late_stack_pointer : ring_per_core_type) = true;
                    });
}

void RecordingFlags::declare_anchors(Arguments& arguments) {
  arguments.option("--anchor-every", "N[,BYTES]",
                   "Add a second event that copies the stack once in N periods",
                   [this](std::string_view text) {
                     anchor_bytes = take_copy_bytes(text);
                     anchor_every = count_in(text, 1, sim::limits::anchor_every);
                   });
}

void RecordingFlags::declare_ring_depth(Arguments& arguments) {
  arguments.count("--ring-depth", ring_depth, 1, sim::Lbr::max_depth,
                  "Give the modelled ring this many entries");
}

void RecordingFlags::declare_call_graph(Arguments& arguments, const std::string& more_help) {
  arguments.list(
      "--call-graph", "lbr|fp|dwarf[,BYTES]", words_of(sim::call_graph_names),
      "Record LBR call stacks, frame-pointer chains, or stack copies of 8,192 bytes" + more_help,
      [this](const std::string& text) { take_call_graph(text); });
}

void RecordingFlags::take_call_graph(std::string_view text) {
  std::uint32_t bytes = 0;
  call_graph = static_cast<sim::CallGraph>(choose_call_graph(text, sim::call_graph_names, bytes));
  copy_bytes = bytes == 0 ? std::nullopt : std::optional(bytes);
  call_graphs.push_back({*call_graph, copy_bytes.value_or(sim::StackRecording().copy_bytes)});
}

void RecordingFlags::apply_to(sim::Sampling& sampling) const {
  if (precise) sampling.precise = sampling.pebs_timing = true;
  sampling.call_graph = call_graph.value_or(sampling.call_graph);
  sampling.copy_bytes = copy_bytes.value_or(sampling.copy_bytes);
  sampling.anchor_every = anchor_every.value_or(sampling.anchor_every);
  sampling.anchor_bytes = anchor_bytes.value_or(sampling.anchor_bytes);
  sampling.ring_depth = static_cast<unsigned>(ring_depth.value_or(sampling.ring_depth));
  if (late_stack_pointer) sampling.late_stack_pointer = true;
  if (ring_per_core_type) sampling.ring_per_core_type = true;
  if (call_graph == sim::CallGraph::lbr && sampling.mode == sim::LbrMode::branches)
    throw InputError("the LBR holds either call stacks or plain branches; leave out -b or lbr");
  if (ring_depth && !sampling.has_ring())
    throw InputError("fp and dwarf record no ring; leave out --ring-depth");
}

void RecordingFlags::warn_of_idle_flags(const SamplingFlags& basics,
                                        const sim::Sampling& sampling) const {
  if (sampling.call_graph == sim::CallGraph::lbr) return;
  const auto warn_if = [&](bool is_idle, std::string_view flag, std::string_view reason) {
    if (!is_idle) return;
    warn({fmt::format("{} does nothing with --call-graph {}, {}", flag,
                      name_of(sampling.call_graph), reason)});
  };
  constexpr std::string_view late = "--kernel-quirks late-stack-pointer";
  warn_if(basics.keep_flags && !sampling.has_ring(), "--keep-flags", "which records no branches");
  warn_if(ring_per_core_type, "--kernel-quirks ring-per-core-type",
          "which records no LBR call stacks");
  if (sampling.has_stack_copy()) {
    warn_if(late_stack_pointer, late, "whose registers are always the interrupt's");
  } else {
    warn_if(late_stack_pointer && !sampling.stack_pointer, late, "unless --user-regs sp is given");
  }
}

std::vector<sim::Override> RecordingFlags::as_settings() const {
  std::vector<sim::Override> settings;
  const auto add_flag = [&](const char* key, bool is_set) {
    if (is_set) settings.push_back({key, "true"});
  };
  const auto add_count = [&](const char* key, std::optional<std::uint64_t> count) {
    if (count) settings.push_back({key, std::to_string(*count)});
  };
  add_flag("pebs_timing", precise);
  if (call_graph) settings.push_back({"call_graph", std::string(name_of(*call_graph))});
  add_count("copy_bytes", copy_bytes);
  add_count("anchor_every", anchor_every);
  add_count("anchor_bytes", anchor_bytes);
  add_count("ring_depth", ring_depth);
  add_flag("late_stack_pointer", late_stack_pointer);
  add_flag("ring_per_core_type", ring_per_core_type);
  return settings;
}

void MachineFlags::declare(Arguments& arguments, const std::string& period_help,
                           const std::string& frequency_help) {
  arguments.option("-F,--freq", "N|max", frequency_help,
                   [this](const std::string& text) { frequency = frequency_in(text); });
  SamplingFlags::declare(arguments, period_help);
  arguments.option("-m,--mmap-pages", "N",
                   "The size of each CPU's buffer, in pages of 4 KiB or as in 8M",
                   [this](const std::string& text) { buffer_bytes = buffer_bytes_in(text); });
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
  if (keep_flags && request.branches == Branches::none)
    warn({"--keep-flags does nothing without -b or --call-graph lbr"});
  request.frequency = frequency.value_or(request.frequency);
  return request;
}

}  // namespace lbrsim::cli

#pragma once

#include <optional>

#include "cli/common/arguments.hpp"
#include "perfdata/live/event_plan.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/stack_recording.hpp"
#include "sim/scenario/parameters.hpp"

namespace lbrsim::cli {

// The flags of the commands that take samples, on a model or on this machine.

void declare_cpu(Arguments& arguments, const sim::CpuModel*& cpu, const std::string& help);
/// Reads one of `kinds`. After "dwarf" may come ",BYTES", which replaces `copy_bytes`.
std::size_t choose_call_graph(std::string_view text, std::span<const std::string_view> kinds,
                              std::uint32_t& copy_bytes);
void declare_user_registers(Arguments& arguments, bool& stack_pointer);

/// What each sample holds, and the period: -b, --keep-flags, --user-regs and --period.
struct SamplingFlags {
  bool plain_branches = false;
  bool keep_flags = false;
  bool stack_pointer = false;
  std::optional<std::uint64_t> period;

  void declare(Arguments& arguments, const std::string& period_help);
  /// Changes only what a flag has asked for.
  void apply_to(sim::Sampling& sampling) const;
};

/// What a modelled `perf record` takes beyond those: --precise, --call-graph, --anchor-every,
/// --ring-depth and --kernel-quirks.
struct RecordingFlags {
  bool precise = false;
  std::optional<sim::CallGraph> call_graph;
  std::optional<std::uint32_t> copy_bytes;
  std::optional<std::uint64_t> anchor_every;
  std::optional<std::uint32_t> anchor_bytes;
  std::optional<std::uint64_t> ring_depth;
  bool late_stack_pointer = false;
  bool ring_per_core_type = false;
  /// Every value of --call-graph. `call_graph` and `copy_bytes` are those of the last.
  std::vector<sim::StackRecording> call_graphs;

  /// All but the two below, which some commands have in other forms.
  void declare(Arguments& arguments);
  void declare_ring_depth(Arguments& arguments);
  void declare_call_graph(Arguments& arguments, const std::string& more_help = "");
  /// --anchor-every alone.
  void declare_anchors(Arguments& arguments);
  /// Reads "lbr", "fp" or "dwarf[,BYTES]".
  void take_call_graph(std::string_view text);
  bool is_given() const { return *this != RecordingFlags{}; }
  /// Changes only what a flag has asked for. Throws an InputError for flags that would do nothing.
  void apply_to(sim::Sampling& sampling) const;
  /// Warns of those of these flags and of `basics` that fp or dwarf leave without an effect.
  void warn_of_idle_flags(const SamplingFlags& basics, const sim::Sampling& sampling) const;

  /// The same changes, as values for a scenario's keys.
  std::vector<sim::Override> as_settings() const;

  bool operator==(const RecordingFlags&) const = default;
};

/// SamplingFlags, with what only a real machine has: -F and -m.
struct MachineFlags : SamplingFlags {
  std::optional<std::uint64_t> frequency;
  std::optional<std::size_t> buffer_bytes;

  void declare(Arguments& arguments, const std::string& period_help,
               const std::string& frequency_help);
  /// Throws an InputError if -b stands in the way of LBR call stacks.
  void check_branches(bool wants_lbr_call_stacks) const;
  /// Checks that too, and that -F and --period are not both given.
  perfdata::EventRequest request(bool wants_lbr_call_stacks) const;
};

}  // namespace lbrsim::cli

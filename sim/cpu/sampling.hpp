#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/cpu/branch_filter.hpp"
#include "sim/cpu/lbr.hpp"
#include "sim/random.hpp"

namespace lbrsim::sim {

/// What a sample tells of the calls that led to it, as with `perf record --call-graph`.
enum class CallGraph : std::uint8_t { lbr, frame_pointers, dwarf };
inline constexpr std::array<std::string_view, 3> call_graph_names{"lbr", "fp", "dwarf"};
constexpr std::string_view name_of(CallGraph kind) {
  return call_graph_names[static_cast<std::size_t>(kind)];
}

/// How a run is recorded: the counterpart of the options of `perf record`.
struct Sampling {
  /// The longest stack copy that perf asks for.
  static constexpr std::uint32_t max_copy_bytes = 65'528;

  LbrMode mode = LbrMode::call_stack;
  /// Instructions or branches between samples; 0 leaves sampling to the scenario's `sample` steps.
  std::uint64_t period = 10'000;
  /// How far a period may stray, as a share of itself. Without it a loop can beat with the period.
  double jitter = 0.1;
  /// Instructions between the counter's overflow and the interrupt.
  Range skid;
  bool precise = true;
  /// Records flags and cycles in call-stack mode too, by leaving out NO_FLAGS and NO_CYCLES.
  bool keep_flags = false;
  bool branch_types = false;
  bool stack_pointer = false;
  bool kernel = true;
  /// Follows CPUs instead of tasks, as `perf record -a` does.
  bool system_wide = false;
  Chance lost;
  // What older kernels and other ways of recording leave out.
  bool hw_index = true;
  bool capabilities = true;
  bool pipe = false;

  /// Times a precise sample as PEBS does: the sampled instruction has run by the time that its
  /// state is noted, and the callchain and the stack copy are left to the interrupt.
  bool pebs_timing = false;
  /// With plain branches, `lbr` stands for no call graph at all.
  CallGraph call_graph = CallGraph::lbr;
  /// Of each sample's stack copy, under `dwarf`.
  std::uint32_t copy_bytes = 8'192;
  /// A second event copies the stack once in about this many periods; 0 if there is none.
  std::uint64_t anchor_every = 0;
  std::uint32_t anchor_bytes = max_copy_bytes;
  /// 0 leaves it to the CPU.
  unsigned ring_depth = 0;
  /// As Linux before 6.15: the stack pointer is the interrupt's even where the ring is from PEBS.
  bool late_stack_pointer = false;
  /// As Linux 6.12 on a hybrid CPU: a task has one saved ring for each type of core.
  bool ring_per_core_type = false;

  // These are for plain branches alone.
  /// `period` counts taken branches, whether or not the filter keeps them.
  bool counts_branches = false;
  BranchFilter filter;
  /// The callchain is the true stack, as if all code kept a frame pointer.
  bool true_callchain = false;
  /// The source knows no cycles or predictions, so entries have some only under `keep_flags`.
  bool has_made_up_timing = false;

  bool has_callchain() const {
    return mode == LbrMode::call_stack || call_graph != CallGraph::lbr || true_callchain;
  }
  bool has_lbr_call_stacks() const {
    return mode == LbrMode::call_stack && call_graph == CallGraph::lbr;
  }
  bool has_ring() const { return mode == LbrMode::branches || call_graph == CallGraph::lbr; }
  bool has_frame_chain() const {
    return has_lbr_call_stacks() || call_graph == CallGraph::frame_pointers || true_callchain;
  }
  bool has_stack_copy() const { return call_graph == CallGraph::dwarf; }
  /// In its samples or in anchors.
  bool copies_any_stack() const { return has_stack_copy() || anchor_every != 0; }

  /// Under `pebs_timing` a skid counts the sampled instruction, so none at all stands for the
  /// usual.
  Range skid_range() const { return pebs_timing && skid.high == 0 ? Range{20, 200} : skid; }
  /// The instructions from just before the sampled one to the interrupt.
  std::uint64_t draw_skid(Random& random) const {
    return std::max<std::uint64_t>(random.draw(skid_range()), pebs_timing ? 1 : 0);
  }

  /// The instructions until the next anchor. Draw them from a stream of their own, so that the
  /// samples fall where they would without anchors.
  std::uint64_t draw_anchor_period(Random& random) const {
    // Half a period either way keeps the anchors out of step with the samples.
    return std::max<std::uint64_t>(1, period * anchor_every - period / 2 + random.below(period));
  }

  /// For a source without a scheduler: the CPU that a thread is on once it has had that many
  /// samples. When it changes, the thread swaps its ring with a second one, at first empty.
  std::uint32_t cpu_after(std::uint64_t samples) const {
    constexpr std::uint64_t samples_per_stay = 10;
    return ring_per_core_type && samples / samples_per_stay % 2 == 1 ? 1 : 0;
  }

  std::uint64_t draw_period(Random& random) const {
    const auto spread = static_cast<std::uint64_t>(static_cast<double>(period) * jitter);
    return std::max<std::uint64_t>(1, random.draw({period - spread, period + spread}));
  }

  bool operator==(const Sampling&) const = default;
};

}  // namespace lbrsim::sim

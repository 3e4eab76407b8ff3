#pragma once

#include <string>

#include "sim/cpu/sampling.hpp"

namespace lbrsim::sim {

/// One value of `--call-graph`.
struct StackRecording {
  CallGraph call_graph = CallGraph::lbr;
  std::uint32_t copy_bytes = Sampling().copy_bytes;

  /// "lbr", "fp", or as in "dwarf,8192".
  std::string name(char separator = ',') const {
    std::string text(name_of(call_graph));
    if (call_graph == CallGraph::dwarf) text += separator + std::to_string(copy_bytes);
    return text;
  }

  /// The same samples, with their stacks recorded in this way.
  Sampling applied_to(Sampling sampling) const {
    sampling.call_graph = call_graph;
    sampling.copy_bytes = copy_bytes;
    if (!sampling.has_ring()) sampling.ring_depth = 0;
    return sampling;
  }

  /// The least of several has all that the others need, but for their stack copies: a sample with
  /// LBR call stacks has a frame-pointer chain too.
  auto operator<=>(const StackRecording&) const = default;
};

}  // namespace lbrsim::sim

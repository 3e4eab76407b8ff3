#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string>
#include <vector>

#include "base/containers/stack_tree.hpp"
#include "replay/export/flame_graph.hpp"

namespace lbrsim::replay {

enum class FlameNameId : std::uint32_t {};

/// Sorts the callees of a frame. Marks such as "[cut]" come last, which leaves whole stacks where
/// the truth has them.
inline std::pair<bool, std::string_view> flame_order(std::string_view name) {
  return {name.starts_with('['), name};
}

/// Stacks of names, summed for a flame graph. Frames of one name share a box, whatever their tones.
class FlameTree {
 public:
  FlameNameId intern(const std::string& name);

  /// The stack that has `name` inside `outer`.
  StackId push(StackId outer, FlameNameId name);
  /// Counts `weight` towards the innermost frame of `stack` alone. A sample is added to each of its
  /// frames.
  void add(StackId stack, Tone tone, std::uint64_t weight) {
    weights_[index(stack)].by_tone.at(index(tone)) += weight;
  }

  /// Callees are in the order of their names, so that two graphs can be compared.
  FlameGraph lay_out(unsigned width_pixels) const;

 private:
  friend class FlameLayout;

  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, FlameNameId> name_ids_;
  StackTree<FlameNameId> stacks_;
  std::deque<ToneWeights> weights_;
  /// By depth. Neighbouring samples share most of their outer frames, and need not look them up.
  std::vector<StackId> recent_;
};

}  // namespace lbrsim::replay

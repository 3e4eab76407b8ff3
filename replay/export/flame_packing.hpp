#pragma once

#include <string>

#include "replay/export/flame_stacks.hpp"

namespace lbrsim::replay {

/// Stacks as viewer/profile.js reads them. Each text is base 64 of a zlib stream of varints. The
/// trees stand apart, since all the stitchers of a case have the same truth.
struct PackedFlames {
  /// The number of names, and each with its length, in the order of the boxes. The number of nodes,
  /// then in preorder the name of each, then how many nodes end before each.
  std::string answer_tree;
  /// The same; empty if there is no truth.
  std::string true_tree;
  /// The number of entries, the period of each, and the samples of each. For the answers, and then
  /// for any truth: the last node of each entry, counted from 1, and then the runs of kinds of
  /// each. At last the runs of confidences of each answer. Runs are their number, and then the
  /// length and the value of each.
  std::string entries;
};

PackedFlames pack_flames(const FlameStacks& stacks);

}  // namespace lbrsim::replay

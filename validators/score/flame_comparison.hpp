#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "replay/export/flame_tree.hpp"
#include "replay/process/locations.hpp"
#include "validators/score/grade.hpp"

namespace lbrsim::validators {

/// One resolver's answers beside the truth, for the user-space frames of the scored samples.
struct FlameComparison {
  /// A frame that was found has the tone of its answer; the others are missing.
  replay::FlameGraph truth;
  /// As a profiler would show them, but with the first wrong frame and all outside it marked.
  replay::FlameGraph answers;

  std::size_t rows() const { return std::max(truth.rows.size(), answers.rows.size()); }
};

class FlameComparer {
 public:
  explicit FlameComparer(replay::Locations& locations) : locations_(&locations) {}

  void add(const replay::CallStack& answer, const replay::CallStack& truth, const Grade& grade,
           std::uint64_t period);
  FlameComparison finish() const;

 private:
  struct Side {
    replay::FlameTree tree;
    std::vector<std::optional<replay::FlameNameId>> names;  // by function
  };

  StackId push(Side& side, StackId outer, const replay::Frame& frame);

  replay::Locations* locations_;
  Side truth_;
  Side answers_;
};

}  // namespace lbrsim::validators

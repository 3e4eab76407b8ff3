#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "replay/export/flame_viewer.hpp"
#include "replay/process/locations.hpp"
#include "validators/score/grade.hpp"

namespace lbrsim::validators {

/// One resolver's answers beside the truth, for the user-space frames of the scored samples.
struct FlameComparison {
  /// A frame that was found has the tone of its answer; the others are missing.
  replay::FlameGraph truth;
  /// As a profiler would show them, but with the first wrong frame and all outside it marked.
  replay::FlameGraph answers;
  /// The same without a layout, for the viewer.
  replay::PackedFlames stacks;
  /// The functions that are missed most, added most, and both together most.
  std::vector<replay::Misattribution> misattributions;

  std::size_t rows() const { return std::max(truth.rows.size(), answers.rows.size()); }
};

class FlameComparer {
 public:
  explicit FlameComparer(replay::Locations& locations) : locations_(&locations) {}

  void add(const replay::CallStack& answer, const replay::CallStack& truth, const Grade& grade,
           std::uint64_t period);
  FlameComparison finish() const;

 private:
  replay::FlameNameId name_of(replay::FlameStacks::Side side, const replay::Frame& frame);

  replay::Locations* locations_;
  replay::FlameStacks stacks_;
  std::array<std::vector<std::optional<replay::FlameNameId>>, 2> names_;  // by side and function
  // Of the sample being added.
  std::vector<replay::FlameFrame> answer_;
  std::vector<replay::FlameFrame> truth_;
};

}  // namespace lbrsim::validators

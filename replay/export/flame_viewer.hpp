#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "replay/export/flame_packing.hpp"

namespace lbrsim::replay {

/// How much of the profile has a function in its stack, as shares from 0 to 1.
struct Misattribution {
  std::string name;
  double in_truth = 0;
  /// In the truth, and not in the answer.
  double missed = 0;
  /// In the answer, and not in the truth.
  double added = 0;
};

/// One graph, or one resolver's graph beside the truth. All strings are text.
struct FlameView {
  std::string name;
  /// They follow the titles of the two graphs.
  std::string answer_note;
  std::string truth_note;
  const PackedFlames* stacks = nullptr;
  std::span<const Misattribution> misattributions;
};

/// An element in which the script in viewer/ shows one of `views` at a time, and the last at first.
/// `still` is markup, which stays where scripts cannot run.
std::string flame_viewer(const std::vector<FlameView>& views, std::string_view still);

/// As `html_page`, for a body that has such elements.
std::string flame_viewer_page(std::string_view title, std::string_view body);

}  // namespace lbrsim::replay

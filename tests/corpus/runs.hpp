#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replay/stitch/infer/parameters.hpp"
#include "validators/score/score.hpp"

namespace lbrsim::corpus {

/// One stitcher on one case.
struct Run {
  std::string folder;
  std::string stitcher;
  bool has_stack_pointer = true;
  /// Leaves out samples evenly until this many stay. No sample changes a ring, so that is the same
  /// as a longer period.
  std::size_t most_samples = 0;
  bool past_only = false;
  bool has_binaries = true;
  bool has_anchors = false;
  bool has_frame_chain = true;
  /// Scores against what is held out, and not against the truth: anchors if it has them.
  bool holds_out = false;
  std::optional<double> min_confidence;
};

/// In percent, but for the counts.
struct Figures {
  double samples = 0;
  double unscored = 0;
  double whole = 0;
  double wrong = 0;
  double recall = 0;
  double profile_error = 0;
  /// The frames with a confidence of 0.99 or more, and how many of them are right.
  double confident_frames = 0;
  double confident_right = 0;
  /// The wrong samples, by where their first false claim is.
  double wrong_in_entry = 0;
  double wrong_from_leaf = 0;
  double wrong_from_root = 0;
  /// Those that are right but not whole, by the first call that their inner side lacks.
  double stops_in_recursion = 0;
  double stops_at_unrecorded = 0;
  double stops_among_callers = 0;
  /// The same by the names of that call's two functions.
  std::map<std::string, double> stops;
};

/// On all cores.
std::vector<Figures> measure(std::span<const Run> runs,
                             const replay::infer::Parameters* parameters = nullptr);

}  // namespace lbrsim::corpus

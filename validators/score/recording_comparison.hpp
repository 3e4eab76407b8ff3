#pragma once

#include <optional>
#include <string>
#include <vector>

#include "validators/score/case.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// One of several recordings of the same samples: what it costs, and what can be made of it.
struct ComparedRecording {
  /// Reads the case's capture for `bytes_per_sample`.
  ComparedRecording(std::string its_name, const Case& recorded, Results its_results);

  /// As `--call-graph` takes it.
  std::string name;
  Results results;
  /// All sample records as they are stored, those of anchors included, over the samples that are
  /// not anchors. Absent if there are none.
  std::optional<double> bytes_per_sample;
  bool has_anchors = false;
};

/// The stitcher behind a score. That of a chain or a stack copy as it was recorded goes by the
/// recording's name, and counts as "none".
std::string stitcher_behind(const Score& score);

/// For people: a row for each recording, with columns for those of `stitchers` that any has.
std::string comparison_table(const std::vector<ComparedRecording>& recordings,
                             const std::vector<std::string>& stitchers);

/// One line: `results_json`, with the keys "recording" and "bytes_per_sample".
std::string comparison_json(const ComparedRecording& recording);

}  // namespace lbrsim::validators

#pragma once

#include <string>
#include <vector>

#include "base/text/table.hpp"
#include "sim/case/case_info.hpp"
#include "validators/branches/profile_score.hpp"
#include "validators/score/loop_score.hpp"
#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// What was hidden of a capture that has no truth, to score the stitchers against.
struct HeldOutPart {
  /// Each stack was cut to this many calls. If absent, every second anchor was cut instead.
  std::optional<unsigned> kept_calls;
  /// The samples that were read, and those of them that do not reach their root as recorded.
  std::uint64_t capture_samples = 0;
  std::uint64_t cut_samples = 0;
};

/// All that was measured on one case.
struct Results {
  sim::CaseInfo info;
  std::uint64_t samples = 0;
  std::uint64_t unscored = 0;
  std::vector<Score> scores;
  /// Of folded stacks, which have too few figures to stand among the others.
  std::optional<Score> folded;
  std::vector<LoopScore> loop_scores;
  std::optional<BranchProfileScore> branch_profile;
  std::optional<HeldOutPart> held_out;

  void add(Score score) {
    samples = score.samples;
    unscored = score.unscored;
    if (score.is_joined) {
      scores.push_back(std::move(score));
    } else {
      folded = std::move(score);
    }
  }
  /// `scores`, then `folded`.
  std::vector<Score> all_scores() const;
  /// Those of all the scores, each once.
  std::vector<std::string> warnings() const;
};

/// "20,000 samples from the model (skylake, seed 1, period 10,000)".
std::string describe_samples(const Results& results);

/// The cells of the tables, each with two rows of header.
Cells stitcher_cells(const std::vector<Score>& scores);
Cells folded_cells(const Score& score);
Cells loop_cells(const std::vector<LoopScore>& scores);

/// What the table of stitchers has no column for: a line for each score that needs one.
std::vector<std::string> score_remarks(const std::vector<Score>& scores);

/// A warning for each thing that the scorer could not tell.
std::vector<std::string> doubts_about(const Score& score);

/// For people: a small table of the stitchers. `in_detail` gives every column, and then accuracy by
/// true depth.
std::string results_table(const Results& results, bool in_detail);

/// One line. docs/formats.md lists the keys.
std::string results_json(const Results& results);
/// The same keys, in an object that is open.
void add_results(const Results& results, JsonWriter& json);

}  // namespace lbrsim::validators

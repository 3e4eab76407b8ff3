#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text/percent.hpp"
#include "validators/score/tally.hpp"

namespace lbrsim::validators {

/// The samples whose true depth is within the bounds, both included.
struct DepthBand {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  Tally tally;
};

/// Some of the inferred frames. One is right if it is, and so are all between it and its end of
/// the stack.
struct ConfidenceBand {
  double confidence = 0;
  std::uint64_t frames = 0;
  std::uint64_t right = 0;

  double accuracy() const {
    return frames == 0 ? 1 : static_cast<double>(right) / static_cast<double>(frames);
  }
};

struct Cost {
  double cpu_seconds = 0;
  std::uint64_t peak_bytes = 0;
};

/// Flame graphs cost time and memory, so they are made only for a picture.
enum class Detail : std::uint8_t { figures, flames };

struct FlameComparison;

/// How one resolver did on one case.
struct Score {
  std::string stitcher;
  Tally tally;
  /// Wrong samples whose first wrong frame came from the ring.
  std::uint64_t wrong_in_lbr = 0;
  /// Those, and the samples with the wrong leaf. Our stitchers pass on the leaf that was recorded.
  std::uint64_t wrong_as_recorded = 0;
  std::uint64_t complete = 0;
  /// Claimed whole, with a call that is false or lacking.
  std::uint64_t false_complete = 0;
  std::uint64_t with_gap = 0;
  /// With more calls than the truth has.
  std::uint64_t too_deep = 0;
  /// The leaf is not the running instruction; is in another function.
  std::uint64_t wrong_ip = 0;
  std::uint64_t wrong_leaf = 0;
  /// Another tool has put the wrong name beside an address.
  std::uint64_t wrong_name = 0;
  /// Samples with no user-space frame for an answer; with several answers.
  std::uint64_t missing = 0;
  std::uint64_t repeated = 0;
  /// Answers for samples that the capture does not have.
  std::uint64_t invented = 0;
  /// Samples with a claim that was let pass, since it could not be checked.
  std::uint64_t undecided = 0;
  /// Answers that say nothing of their leaf, which is then taken to be right.
  std::uint64_t without_leaf = 0;
  /// Samples that may have been given another's answer, since they share their printed time.
  std::uint64_t uncertain = 0;
  std::uint64_t deepest = 0;
  /// The largest error in any function's inclusive share of the periods, and that function.
  double profile_error = 0;
  std::optional<std::string> worst_function;
  std::vector<DepthBand> by_depth;
  /// By their confidence, rounded to a tenth.
  std::vector<ConfidenceBand> by_confidence;
  /// Those with at least this confidence.
  ConfidenceBand confident{.confidence = 0.99};
  /// The number of calls in each of the first samples.
  std::vector<std::uint64_t> first_depths;
  Cost cost;
  std::vector<std::string> warnings;
  /// Only with Detail::flames.
  std::shared_ptr<const FlameComparison> flames;

  std::uint64_t samples = 0;
  std::uint64_t unscored = 0;
  bool is_of_other_tool = false;
  /// Folded stacks are not, and so have only `missing`, `repeated`, `deepest` and the profile's
  /// error.
  bool is_joined = true;
  /// Where calls were held out: those, and how many of them it has found.
  std::uint64_t hidden_calls = 0;
  std::uint64_t found_calls = 0;
};

}  // namespace lbrsim::validators

#pragma once

#include <cstdint>
#include <memory>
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

/// The inferred frames whose confidence rounds to one tenth. A frame is right if it and all inside
/// it are.
struct ConfidenceBand {
  double confidence = 0;
  std::uint64_t frames = 0;
  std::uint64_t right = 0;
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
  std::uint64_t complete = 0;
  /// Claimed whole, but not exact.
  std::uint64_t false_complete = 0;
  /// With more calls than the truth has.
  std::uint64_t too_deep = 0;
  /// The leaf is not the running instruction; is not even in the running function.
  std::uint64_t wrong_ip = 0;
  std::uint64_t wrong_function = 0;
  std::uint64_t deepest = 0;
  /// The largest error in any function's inclusive share of the periods.
  double profile_error = 0;
  std::vector<DepthBand> by_depth;
  std::vector<ConfidenceBand> by_confidence;
  /// The number of calls in each of the first samples.
  std::vector<std::uint64_t> first_depths;
  Cost cost;
  std::vector<std::string> warnings;
  /// Only with Detail::flames.
  std::shared_ptr<const FlameComparison> flames;

  std::uint64_t samples = 0;
  std::uint64_t unscored = 0;
};

}  // namespace lbrsim::validators

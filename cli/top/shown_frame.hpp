#pragma once

#include <optional>

#include "replay/live/session.hpp"
#include "validators/live/live_accuracy.hpp"

namespace lbrsim::cli {

/// All that a view shows.
struct ShownFrame : replay::LiveFrame {
  /// Only where the source has the truth, and call stacks.
  std::optional<validators::LiveAccuracy> accuracy;
};

}  // namespace lbrsim::cli

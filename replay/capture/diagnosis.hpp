#pragma once

#include <string>
#include <utility>
#include <vector>

#include "replay/capture/replay.hpp"

namespace lbrsim::replay {

/// What a capture or a machine allows, in words.
struct Diagnosis {
  /// A topic and a finding each.
  std::vector<std::pair<std::string, std::string>> findings;
  /// What to do differently.
  std::vector<std::string> advice;

  std::string text() const;
};

/// Reads the whole capture.
Diagnosis diagnose_capture(Replay& replay);

}  // namespace lbrsim::replay

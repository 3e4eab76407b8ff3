#pragma once

#include <string>
#include <vector>

#include "replay/capture/replay.hpp"

namespace lbrsim::replay {

/// Copies a capture to `output`, with each LBR call stack turned into an ordinary callchain. All
/// other records and fields are kept. Returns what could not be.
std::vector<std::string> inject_callchains(Replay& replay, const std::string& output);

}  // namespace lbrsim::replay

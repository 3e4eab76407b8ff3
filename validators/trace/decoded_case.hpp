#pragma once

#include <string>
#include <vector>

#include "base/progress.hpp"
#include "replay/resolver_options.hpp"
#include "sim/emulator/tracer.hpp"

namespace lbrsim::validators {

/// Replays the BTS or Intel PT trace in `capture` through the LBR model that `settings` describe,
/// and writes a case whose truth is the thread stack. A sample has a truth only where that stack is
/// certain and whole. Returns warnings.
std::vector<std::string> make_decoded_case(const std::string& capture,
                                           const binary::SearchPaths& search,
                                           const sim::TraceSettings& settings,
                                           const std::string& folder,
                                           const Progress& progress = {});

}  // namespace lbrsim::validators

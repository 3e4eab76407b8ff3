#pragma once

#include <string>

#include "base/progress.hpp"
#include "perfdata/live/recording.hpp"

namespace lbrsim::validators {

/// Records on this machine, and writes the case folder. It has truth if the request is for stack
/// copies that are longer than `kept_copy_bytes`, which the case keeps of each. `after_recording`
/// is told how far the unwinding is.
perfdata::RecordSummary record_case(const perfdata::RecordSettings& settings,
                                    const std::string& folder, const Progress& after_recording = {},
                                    std::uint32_t kept_copy_bytes = 0);

}  // namespace lbrsim::validators

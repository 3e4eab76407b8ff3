#pragma once

#include <string>
#include <vector>

#include "perfdata/format/metadata.hpp"

namespace lbrsim::replay {

/// A warning for each kind of data that the samples hold, and that no output of ours shows.
std::vector<std::string> unshown_data_warnings(const perfdata::Metadata& metadata);

inline constexpr const char* unshown_trace_warning =
    "only the samples are shown; 'lbrsim script --itrace' decodes the capture's branch trace";

}  // namespace lbrsim::replay

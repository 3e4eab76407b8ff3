#pragma once

#include <cstdint>

#include "perfdata/format/trace.hpp"

namespace lbrsim::sim {

/// How a run is traced, in place of being sampled. All numbers count one thread's branches.
struct TraceRequest {
  perfdata::TraceKind kind = perfdata::TraceKind::intel_pt;
  std::uint64_t buffer_branches = 100'000;
  /// The length of each gap, or 0 for none; and what is kept between two of them.
  std::uint64_t lost_branches = 0;
  std::uint64_t kept_branches = 10'000;
};

}  // namespace lbrsim::sim

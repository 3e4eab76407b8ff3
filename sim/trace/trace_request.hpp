#pragma once

#include <cstdint>

#include "perfdata/format/trace.hpp"

namespace lbrsim::sim {

/// How a run is traced, in place of being sampled. All numbers count the branches of one queue.
struct TraceRequest {
  perfdata::TraceKind kind = perfdata::TraceKind::intel_pt;
  std::uint64_t buffer_branches = 100'000;
  /// The length of each gap, or 0 for none; and what is kept between two of them.
  std::uint64_t lost_branches = 0;
  std::uint64_t kept_branches = 10'000;
  /// With any such records, Intel PT has a queue for each CPU, and not for each thread.
  perfdata::SwitchRecords switches = perfdata::SwitchRecords::none;
};

}  // namespace lbrsim::sim

#pragma once

#include <cstddef>

#include "perfdata/live/event_plan.hpp"

namespace lbrsim::perfdata {

/// For all CPUs together. Nothing else holds root back, and locked memory cannot be swapped.
inline constexpr std::size_t most_locked_bytes = 256U << 20U;

/// For each of the plan's CPUs: what suits its samples, or else a share of `most_locked_bytes`.
std::size_t default_buffer_bytes(const EventPlan& plan);

}  // namespace lbrsim::perfdata

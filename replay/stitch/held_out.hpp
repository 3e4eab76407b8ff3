#pragma once

#include "replay/stitch/stitcher.hpp"

// A capture without a truth can still test a stitcher: on calls that it holds and that are hidden.

namespace lbrsim::replay {

/// Real rings hold about a dozen calls on average, so most have more than this.
inline constexpr unsigned usual_kept_calls = 8;

/// Cuts the ring, the copy, or the chain of a sample that has neither. Returns whether that has
/// hidden anything.
bool keep_inner_calls(RingSample& sample, unsigned kept);

/// Whether that many wrong answers are too many for a careful stitcher, if `cut_share` of all
/// samples are left to it.
bool shows_danger(std::size_t wrong, std::size_t judged, double cut_share);

}  // namespace lbrsim::replay

#pragma once

#include <vector>

#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay::infer {

/// Appends the nearest places beyond a copy's last frame to which its words or its registers point,
/// in bytes from the stack pointer. Returns their number.
std::uint8_t append_references(const RingSample& sample, std::vector<std::uint32_t>& references);

}  // namespace lbrsim::replay::infer

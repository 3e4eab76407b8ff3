#pragma once

#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

enum class Boldness : std::uint8_t {
  /// Adds a frame only when the evidence leaves no real alternative.
  safe,
  /// Gives the likeliest whole stack, unless that is probably wrong.
  best,
};

/// The engine behind `safe` and `best`. docs/engine.md explains it.
std::unique_ptr<Stitcher> make_inferring_stitcher(Boldness boldness, Locations& locations,
                                                  Explanation* explanation);

}  // namespace lbrsim::replay

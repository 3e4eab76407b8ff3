#pragma once

#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

/// The stitcher `perf`, watched from outside by one that remembers which sample each carried call
/// came from. The plain one pays nothing for it.
std::unique_ptr<Stitcher> make_explained_perf_stitcher(Locations& locations,
                                                       Explanation& explanation);

}  // namespace lbrsim::replay

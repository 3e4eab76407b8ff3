#pragma once

#include "sim/emulator/tool/backend/code_cache.hpp"

namespace lbrsim::sim::tool::backend {

/// Adds the code for a block of flat intermediate code to `cache`. Returns null for a block that
/// needs more than the back end knows.
Code compile(Address address, const IRSB& block, CodeCache& cache);

}  // namespace lbrsim::sim::tool::backend

#pragma once

#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool {

/// The block at `address`, with the code added that reports to the running thread.
IRSB* instrument_block(Address address, IRSB& code);

}  // namespace lbrsim::sim::tool

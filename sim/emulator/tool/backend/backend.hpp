#pragma once

#include "sim/emulator/tool/valgrind.hpp"

// A second back end beside Valgrind's, for blocks of ordinary integer code. A large program spends
// its time waiting for its translated instructions, so this one writes few bytes and no more taken
// branches than the program has. docs/emulator.md has the design.

namespace lbrsim::sim::tool::backend {

/// To be called with a block's finished intermediate code. Returns what is left for Valgrind to
/// compile: all of it, or an empty block.
IRSB* take_over(Address address, IRSB* block);
/// Valgrind has discarded its translation.
void discard(Address address);

}  // namespace lbrsim::sim::tool::backend

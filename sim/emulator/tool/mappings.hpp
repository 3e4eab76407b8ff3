#pragma once

#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool {

/// Reports what is executable of this range, as the kernel does after mmap and mprotect.
void announce_code(Addr start, SizeT length);
/// The program's and its loader's.
void announce_first_code();
/// Call it before the range goes.
void announce_unmapping(Addr start, SizeT length);

/// Call it for each new block. Valgrind's translations are large and have no locality, so much of
/// their time would go into page walks.
void ask_for_huge_pages();

}  // namespace lbrsim::sim::tool

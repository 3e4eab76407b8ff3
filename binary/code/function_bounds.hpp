#pragma once

#include <vector>

#include "binary/code/skimmer.hpp"
#include "binary/dwarf/unwind_table.hpp"

namespace lbrsim::binary {

/// The functions in long stretches of code that have no unwind entries, as all of a Go program is.
/// One starts where a call leads, and where padding ends. They are sorted by address.
std::vector<LinkRange> guess_function_bounds(const ElfFile& elf, const UnwindTable& unwind,
                                             Skimmer& skimmer);

}  // namespace lbrsim::binary

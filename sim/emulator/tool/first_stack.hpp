#pragma once

#include "binary/address.hpp"

namespace lbrsim::sim::tool {

/// Makes the arguments and the environment on a new program's stack what the kernel would have put
/// there: argv[0] takes its place, and Valgrind's own library leaves LD_PRELOAD.
void restore_first_stack(Address stack_pointer);

}  // namespace lbrsim::sim::tool

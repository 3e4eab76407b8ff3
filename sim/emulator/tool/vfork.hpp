#pragma once

#include "binary/address.hpp"

// Valgrind gives the child of a vfork its own memory. But posix_spawn and its like learn of a
// failed exec from what the child leaves on the parent's stack, so the tool carries that part back.

namespace lbrsim::sim::tool {

void prepare_vfork(Address stack_pointer);
/// After any fork, on both sides.
void finish_vfork(bool is_child);
/// Before the exec or exit with which the child of a vfork lets its parent go on.
void share_stack_with_parent();

}  // namespace lbrsim::sim::tool

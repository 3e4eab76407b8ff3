#pragma once

#include <span>

#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool {

/// Called before Valgrind sees a system call, which it may change. Returns true if it has answered
/// the call itself.
bool intercept_system_call(VexGuestAMD64State& machine);

/// `result` is the kernel's: a negative `errno` for a failure.
void finish_system_call(ThreadSlot slot, long number, std::span<const UWord> arguments,
                        long result);

}  // namespace lbrsim::sim::tool

#pragma once

#include <span>
#include <vector>

#include "sim/emulator/tool/block.hpp"

namespace lbrsim::sim::tool {

inline std::span<IRStmt*> statements_of(const IRSB& code) {
  return {code.stmts, static_cast<std::size_t>(code.stmts_used)};
}

constexpr int offset_of(Register name) {
  return static_cast<int>(offsetof(VexGuestAMD64State, guest_RAX) +
                          sizeof(Address) * static_cast<std::size_t>(name));
}

/// A statement before which a register's value must go to the undo log.
struct LoggedWrite {
  const IRStmt* statement = nullptr;
  Register name = Register::sp;
};

/// Reads a block off Valgrind's intermediate code. `kept_registers` has a bit for each register
/// beside the stack pointer that samples need. `logged` gets the log's entries, in order.
Block describe_block(const IRSB& code, unsigned kept_registers, CallSites& sites,
                     std::vector<LoggedWrite>& logged);

}  // namespace lbrsim::sim::tool

#pragma once

#include <array>
#include <string_view>

#include "perfdata/format/branch.hpp"

namespace lbrsim::replay {

/// perf's names for the 16 branch types, followed by those for the extended ones.
inline constexpr std::array<std::string_view, 32> branch_type_names{
    "",           "COND",       "UNCOND",     "IND",    "CALL",   "IND_CALL", "RET",    "SYSCALL",
    "SYSRET",     "COND_CALL",  "COND_RET",   "ERET",   "IRQ",    "SERROR",   "NO_TX",  "",
    "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1", "ARCH_2", "ARCH_3",   "ARCH_4", "ARCH_5"};

/// An index into `branch_type_names`.
inline unsigned branch_type_number(const perfdata::Branch& branch) {
  const bool is_extended = branch.type() == perfdata::BranchType::extended;
  return is_extended ? 16 + branch.extended_type() : static_cast<unsigned>(branch.type());
}

}  // namespace lbrsim::replay

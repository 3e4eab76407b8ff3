#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/cpu/lbr.hpp"

namespace lbrsim::sim {

/// Which taken branches a ring of plain branches records, as `perf record -j` chooses them.
struct BranchFilter {
  static constexpr std::uint64_t type_bits = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |
                                             PERF_SAMPLE_BRANCH_ANY_RETURN |
                                             PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_IND_CALL |
                                             PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_COND;
  static constexpr std::array<std::string_view, 13> names{
      "any", "any_call", "any_ret", "call",      "ind_call", "ind_jmp",  "cond",
      "u",   "k",        "hv",      "save_type", "no_flags", "no_cycles"};

  /// The event's `branch_sample_type`.
  std::uint64_t bits = PERF_SAMPLE_BRANCH_ANY;

  /// Reads a list of `names`. One that names no type of branch stands for all types.
  static BranchFilter parse(std::string_view list);

  bool has(std::uint64_t any_of) const { return (bits & any_of) != 0; }
  bool keeps_level(std::uint64_t level) const {
    return has(level) || !has(PERF_SAMPLE_BRANCH_PLM_ALL);
  }
  /// Whether the ring shows the whole path of a program, and so its loops.
  bool keeps_user_path() const {
    return has(PERF_SAMPLE_BRANCH_ANY) && keeps_level(PERF_SAMPLE_BRANCH_USER);
  }

  /// A branch has the privilege level of its target.
  bool keeps(BranchType type, bool enters_kernel) const {
    return keeps_level(enters_kernel ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER) &&
           has(PERF_SAMPLE_BRANCH_ANY | bits_for(type));
  }
  bool keeps(const TakenBranch& branch) const {
    return keeps(branch.type, is_kernel_address(branch.to));
  }

  bool operator==(const BranchFilter&) const = default;

 private:
  static std::uint64_t bits_for(BranchType type) {
    switch (type) {
      case BranchType::conditional: return PERF_SAMPLE_BRANCH_COND;
      case BranchType::indirect_jump: return PERF_SAMPLE_BRANCH_IND_JUMP;
      case BranchType::call: return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL;
      case BranchType::indirect_call:
        return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL;
      case BranchType::syscall:
      case BranchType::interrupt: return PERF_SAMPLE_BRANCH_ANY_CALL;
      case BranchType::ret:
      case BranchType::sysret:
      case BranchType::exception_return: return PERF_SAMPLE_BRANCH_ANY_RETURN;
      default: return 0;
    }
  }
};

}  // namespace lbrsim::sim

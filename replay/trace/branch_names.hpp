#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "perfdata/format/branch.hpp"

namespace lbrsim::replay {

using BranchName = std::pair<std::string_view, perfdata::BranchType>;

/// As in the `flags` field of `perf script`. Of two types with one name, the first is meant.
inline constexpr std::array<BranchName, 10> branch_names{{
    {"call", perfdata::BranchType::call},
    {"call", perfdata::BranchType::indirect_call},
    {"return", perfdata::BranchType::ret},
    {"jcc", perfdata::BranchType::conditional},
    {"jmp", perfdata::BranchType::jump},
    {"jmp", perfdata::BranchType::indirect_jump},
    {"syscall", perfdata::BranchType::syscall},
    {"sysret", perfdata::BranchType::sysret},
    {"hw int", perfdata::BranchType::interrupt},
    {"iret", perfdata::BranchType::exception_return},
}};

}  // namespace lbrsim::replay

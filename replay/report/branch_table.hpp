#pragma once

#include "replay/report/branch_view.hpp"

namespace lbrsim::replay {

/// One event of the branch view.
struct BranchTable {
  const BranchView::EventBranches& event;
  std::string event_name;
  std::span<const BranchKey> keys;
  const TaskTable& tasks;
  bool imitates_perf = false;
  double percent_limit = 0;
};

/// Names the groups, merges those that look alike, and prints them, the heaviest first.
void write_branch_table(const BranchTable& table, Resolver& resolver, OutputFile& output);

}  // namespace lbrsim::replay

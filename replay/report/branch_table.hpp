#pragma once

#include "replay/report/branch_view.hpp"
#include "replay/report/event_table.hpp"

namespace lbrsim::replay {

/// Names the groups of one event of the branch view, and merges those that look alike.
EventTable branch_table(const BranchView::EventBranches& event, std::span<const BranchKey> keys,
                        const TaskTable& tasks, Resolver& resolver);

}  // namespace lbrsim::replay

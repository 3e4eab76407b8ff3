#pragma once

#include "base/files/output_file.hpp"
#include "replay/report/event_table.hpp"

namespace lbrsim::replay {

/// One event's functions, each with its callers or callees. The event's number is left to the
/// caller.
EventTable stack_table(const Profile& profile, const TaskTable& tasks, Locations& locations,
                       const ReportOptions& options);
/// Prints that table.
void write_stack_report(const Profile& profile, const TaskTable& tasks, Locations& locations,
                        const ReportOptions& options, OutputFile& output);

}  // namespace lbrsim::replay

#pragma once

#include "base/files/output_file.hpp"
#include "replay/report/report_options.hpp"

namespace lbrsim::replay {

/// Prints one event's functions by overhead, each with its callers or callees.
void write_stack_report(const Profile& profile, const TaskTable& tasks, Locations& locations,
                        const ReportOptions& options, OutputFile& output);

}  // namespace lbrsim::replay

#pragma once

#include "replay/report/event_table.hpp"

namespace lbrsim::replay {

/// Prints the rows of some events as one table, with a figure for each event in each column of
/// sums. Those of `events` that have keys must have the same, and one must have them.
void write_joint_table(std::span<const EventTable> events, std::string_view name,
                       const ReportOptions& options, OutputFile& output);

}  // namespace lbrsim::replay

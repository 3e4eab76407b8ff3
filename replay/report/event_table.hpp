#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "replay/report/graph.hpp"

namespace lbrsim::replay {

/// One very long name should not push every other row's next column off the screen.
inline constexpr std::size_t max_column_width = 60;

struct TableRow {
  /// One for each key.
  std::vector<std::string> cells;
  Weight self;
  /// Of the samples that have this row anywhere in their stack.
  Weight inclusive;
};

/// What any view of `report` has to say of one event.
struct EventTable {
  std::uint32_t event = 0;
  std::string event_name;
  /// What percentages are of.
  Weight total;
  bool with_children = false;
  ColumnNames keys;
  std::vector<std::string_view> titles;
  /// Rows that sort alike stay in this order.
  std::vector<TableRow> rows;
  /// If set, makes the graph below the row with that position.
  std::function<Graph(std::size_t)> graph_of;
  /// Only where the weights count branches: the samples that held them.
  std::optional<std::uint64_t> samples_with_branches;
  /// If there are any, the table is perf 6.1's to the letter, and cells are cut to these.
  std::vector<std::size_t> perfs_widths;
};

/// Prints one event's rows, each with its graph.
void write_table(EventTable table, const ReportOptions& options, OutputFile& output);
/// The same for each of a capture's events, or each of its groups. A group has its leader's graphs.
void write_tables(std::vector<EventTable> tables, const perfdata::Metadata& metadata,
                  const ReportOptions& options, OutputFile& output);

}  // namespace lbrsim::replay

#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "replay/report/event_table.hpp"

namespace lbrsim::replay {

/// The table of a report: one row for each value of the sort keys.
class Rows {
 public:
  using Row = TableRow;

  Rows(const ReportOptions& options, const TaskTable& tasks)
      : options_(&options), tasks_(&tasks), keys_(options.sort_keys()) {}

  /// The number of the row that a frame of a task belongs to.
  std::size_t row_for(TaskId task, const Label& frame);
  Row& operator[](std::size_t number) { return rows_[number]; }
  const Row& operator[](std::size_t number) const { return rows_[number]; }
  std::size_t size() const { return rows_.size(); }

  /// All but the event's number and name. `graph_of` is given the number of a row.
  EventTable table(Weight total, bool with_children,
                   std::function<Graph(std::size_t)> graph_of) const;
  /// Prints the rows, heaviest first, each with the graph that `graph_of` makes for its number.
  void write(const std::string& event_name, Weight total, bool with_children,
             const std::function<Graph(std::size_t)>& graph_of, OutputFile& output) const;

 private:
  std::string cell(SortKey key, TaskId task, const Label& frame) const;

  const ReportOptions* options_;
  const TaskTable* tasks_;
  std::vector<SortKey> keys_;
  std::vector<Row> rows_;
  std::map<std::vector<std::string>, std::size_t> numbers_;
};

}  // namespace lbrsim::replay

#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "replay/report/graph.hpp"

namespace lbrsim::replay {

/// One very long name should not push every other row's next column off the screen.
inline constexpr std::size_t max_column_width = 60;

/// The table of a report: one row for each value of the sort keys.
class Rows {
 public:
  struct Row {
    std::vector<std::string> cells;
    Weight self;
    /// Of the samples that have this row anywhere in their stack.
    Weight inclusive;
  };

  Rows(const ReportOptions& options, const TaskTable& tasks)
      : options_(&options), tasks_(&tasks), keys_(options.sort_keys()) {}

  /// The number of the row that a frame of a task belongs to.
  std::size_t row_for(TaskId task, const Label& frame);
  Row& operator[](std::size_t number) { return rows_[number]; }
  const Row& operator[](std::size_t number) const { return rows_[number]; }
  std::size_t size() const { return rows_.size(); }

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

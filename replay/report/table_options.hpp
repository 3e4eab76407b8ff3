#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lbrsim::replay {

/// The columns that hold sums. All others are keys, which tell rows apart.
enum class Figure : std::uint8_t { children, overhead, sample, period };
/// perf's names, in the order of `Figure`.
inline constexpr std::array<std::string_view, 4> figure_names{"overhead_children", "overhead",
                                                              "sample", "period"};

/// Columns, by names that last as long as the program.
using ColumnNames = std::vector<std::string_view>;
/// Every figure, and the keys of every view.
ColumnNames all_column_names();

/// The value of --sort or --fields.
struct ColumnList {
  ColumnNames names;
  /// It began with +, and so adds to the usual ones.
  bool extends = false;

  /// `what` names an item in an error.
  static ColumnList parse(std::string_view list, std::string_view what);
  bool replaces() const { return !extends && !names.empty(); }
};

/// The shape of a report's table, by perf's rules.
struct TableOptions {
  ColumnList sort;
  ColumnList fields;
  bool shows_samples = false;
  bool shows_period = false;
  bool shows_heading = true;
  /// The events of a group share one table. If the capture has no groups, all events do.
  bool groups_events = false;
  /// Stands between cells in place of padding.
  std::string separator;

  /// The keys that both lists name, with commas between. Empty if they are just the `usual` ones.
  std::string key_list(const ColumnNames& usual) const;
  /// From left to right, for a table with these keys.
  ColumnNames columns(const ColumnNames& keys, bool with_children) const;
  /// What the rows are sorted by.
  ColumnNames order(bool with_children) const;
};

}  // namespace lbrsim::replay

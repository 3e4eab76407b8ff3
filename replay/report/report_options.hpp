#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "replay/report/call_tree.hpp"
#include "replay/report/table_options.hpp"

namespace lbrsim::replay {

enum class SortKey : std::uint8_t { comm, pid, dso, symbol, srcline, cpu, srcfile };
/// perf's names, in the order of `SortKey`.
inline constexpr std::array<std::string_view, 7> sort_key_names{
    "comm", "pid", "dso", "symbol", "srcline", "cpu", "srcfile"};

/// The options of perf's `report --stdio`.
struct ReportOptions {
  enum class Style : std::uint8_t {
    none,
    /// Percentages are of all samples.
    graph,
    /// Percentages are of the branch above.
    fractal,
    /// One line for each chain.
    folded,
    flat,
  };
  enum class Order : std::uint8_t {
    /// From the outside inwards.
    caller,
    callee,
  };
  enum class Value : std::uint8_t { percent, period, count };

  /// If empty: comm, dso and symbol; or for branch history srcline, symbol and dso.
  std::vector<SortKey> sort;
  bool children = true;
  double percent_limit = 0;
  Style style = Style::graph;
  double graph_limit = 0.5;
  std::optional<Order> order;
  Value value = Value::percent;
  bool branch_history = false;
  NamingOptions naming;
  /// The most branches at a fork of a graph, or the most chains of a row; 0 for all.
  std::size_t print_limit = 0;
  TableOptions table;

  /// "comm,dso,sym".
  void parse_sort(std::string_view list);
  /// perf's -g: "graph,0.5,10,caller,function,branch,percent", any part of which may be left out.
  void parse_call_graph(std::string_view list);

  std::vector<SortKey> sort_keys() const;
  bool sorts_by(SortKey key) const;
  bool sorts_by_source() const { return sorts_by(SortKey::srcline) || sorts_by(SortKey::srcfile); }
};

}  // namespace lbrsim::replay

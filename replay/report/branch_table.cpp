#include "replay/report/branch_table.hpp"

#include <algorithm>

#include "replay/report/branch_column.hpp"

namespace lbrsim::replay {
namespace {

struct BranchRow {
  /// Of its first group, in each column.
  std::vector<std::uint32_t> numbers;
  std::vector<std::uint32_t> places;
  std::uint64_t count = 0;
};

std::vector<BranchRow> merged_rows(const BranchView::EventBranches& event,
                                   std::vector<BranchColumn>& columns) {
  std::vector<std::uint32_t> numbers;
  for (const auto& [group, count] : event.groups) {
    for (BranchColumn& column : columns) numbers.push_back(column.number_of(group));
  }
  std::vector<std::vector<std::uint32_t>> places(columns.size());
  std::ranges::transform(columns, places.begin(), &BranchColumn::places);

  std::vector<BranchRow> rows;
  absl::flat_hash_map<std::vector<std::uint32_t>, std::size_t> row_by_places;
  std::vector<std::uint32_t> own_places(columns.size());
  std::span<const std::uint32_t> rest = numbers;
  for (const auto& [group, count] : event.groups) {
    const auto own = rest.first(columns.size());
    rest = rest.subspan(columns.size());
    for (std::size_t column = 0; column < own.size(); ++column)
      own_places[column] = places[column][own[column]];
    const auto [entry, is_new] = row_by_places.try_emplace(own_places, rows.size());
    if (is_new) rows.push_back({{own.begin(), own.end()}, own_places});
    rows[entry->second].count += count;
  }
  std::ranges::sort(rows, {}, &BranchRow::places);
  return rows;
}

}  // namespace

EventTable branch_table(const BranchView::EventBranches& event, std::span<const BranchKey> keys,
                        const TaskTable& tasks, Resolver& resolver) {
  std::vector<BranchColumn> columns;
  columns.reserve(keys.size());
  for (const BranchKey key : keys) columns.emplace_back(key, tasks, resolver);
  EventTable table{.total = {event.branches, event.branches},
                   .samples_with_branches = event.samples};
  for (const BranchRow& row : merged_rows(event, columns)) {
    TableRow& named = table.rows.emplace_back(TableRow{.self = {row.count, row.count}});
    named.cells.reserve(columns.size());
    for (const BranchColumn& column : columns)
      named.cells.push_back(column.text(row.numbers[named.cells.size()]));
  }
  for (const BranchKey key : keys) table.keys.push_back(branch_key_names.at(index(key)));
  for (const BranchColumn& column : columns) {
    table.titles.push_back(column.title());
    if (resolver.options().imitate_perf) table.perfs_widths.push_back(column.perfs_width());
  }
  return table;
}

}  // namespace lbrsim::replay

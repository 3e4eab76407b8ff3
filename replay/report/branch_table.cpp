#include "replay/report/branch_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/percent.hpp"
#include "base/text/text.hpp"
#include "replay/report/branch_column.hpp"
#include "replay/report/rows.hpp"

namespace lbrsim::replay {
namespace {

struct BranchRow {
  /// Of its first group, in each column.
  std::vector<std::uint32_t> numbers;
  std::vector<std::uint32_t> places;
  std::uint64_t count = 0;
};

std::vector<BranchRow> shown_rows(const BranchTable& table, std::vector<BranchColumn>& columns) {
  std::vector<std::uint32_t> numbers;
  for (const auto& [group, count] : table.event.groups) {
    for (BranchColumn& column : columns) numbers.push_back(column.number_of(group));
  }
  std::vector<std::vector<std::uint32_t>> places(columns.size());
  std::ranges::transform(columns, places.begin(), &BranchColumn::places);

  std::vector<BranchRow> rows;
  absl::flat_hash_map<std::vector<std::uint32_t>, std::size_t> row_by_places;
  std::vector<std::uint32_t> own_places(columns.size());
  std::span<const std::uint32_t> rest = numbers;
  for (const auto& [group, count] : table.event.groups) {
    const auto own = rest.first(columns.size());
    rest = rest.subspan(columns.size());
    for (std::size_t column = 0; column < own.size(); ++column)
      own_places[column] = places[column][own[column]];
    const auto [entry, is_new] = row_by_places.try_emplace(own_places, rows.size());
    if (is_new) rows.push_back({{own.begin(), own.end()}, own_places});
    rows[entry->second].count += count;
  }
  std::erase_if(rows, [&](const BranchRow& row) {
    return percent(row.count, table.event.branches) < table.percent_limit;
  });
  std::ranges::sort(rows, [](const BranchRow& left, const BranchRow& right) {
    return std::tie(right.count, left.places) < std::tie(left.count, right.places);
  });
  return rows;
}

/// perf cuts a count to at most four digits and a letter.
std::string perfs_count_text(std::uint64_t count) {
  char unit = ' ';
  for (const char larger : {'K', 'M', 'G'}) {
    if (count <= 1000) break;
    count /= 1000;
    unit = larger;
  }
  return std::to_string(count) + unit;
}

std::string heading_of(const BranchTable& table) {
  if (table.imitates_perf) {
    return fmt::format("# Samples: {} of event '{}'\n# Event count (approx.): {}\n#\n",
                       perfs_count_text(table.event.branches), table.event_name,
                       table.event.branches);
  }
  return fmt::format("# Samples: {} of event '{}'\n# Branches in them: {}\n#\n",
                     with_separators(table.event.samples), table.event_name,
                     with_separators(table.event.branches));
}

}  // namespace

void write_branch_table(const BranchTable& table, Resolver& resolver, OutputFile& output) {
  std::vector<BranchColumn> columns;
  columns.reserve(table.keys.size());
  for (const BranchKey key : table.keys) columns.emplace_back(key, table.tasks, resolver);
  const std::vector<BranchRow> rows = shown_rows(table, columns);

  std::vector<std::size_t> widths;
  for (const BranchColumn& column : columns) {
    std::size_t width = column.title().size();
    for (const BranchRow& row : rows)
      width = std::max(width, column.text(row.numbers[widths.size()]).size());
    widths.push_back(table.imitates_perf ? column.perfs_width()
                                         : std::min(width, max_column_width));
  }
  const auto write_line = [&](std::string line, const auto& text_of_column) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::size_t end = line.size() + 2 + widths[column];
      line.append("  ").append(text_of_column(column));
      if (table.imitates_perf || (line.size() < end && column + 1 < columns.size()))
        line.resize(end, ' ');
    }
    output.write(line + "\n");
  };
  output.write(heading_of(table));
  write_line("# Overhead", [&](std::size_t column) { return columns[column].title(); });
  write_line("# ........", [&](std::size_t column) { return std::string(widths[column], '.'); });
  output.write("#\n");
  for (const BranchRow& row : rows) {
    write_line(fmt::format("{:9.2f}%", percent(row.count, table.event.branches)),
               [&](std::size_t column) -> std::string_view {
                 return columns[column].text(row.numbers[column]);
               });
  }
}

}  // namespace lbrsim::replay

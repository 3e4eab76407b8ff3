#include "replay/report/table_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text/numbers.hpp"
#include "base/text/percent.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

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

/// A cell that stays one, and stays text in a spreadsheet.
std::string separated_cell(std::string_view padded, std::string_view separator) {
  std::string cell(trimmed(padded));
  for (std::size_t at = 0; (at = cell.find(separator, at)) != std::string::npos; ++at)
    cell.replace(at, separator.size(), ".");
  const bool is_number = cell.find_first_not_of("-0123456789") == std::string::npos;
  return cell.find_first_of("=+-@\"") == 0 && !is_number ? "'" + cell : cell;
}

/// fmt knows how wide each character is, but is slow to find that out.
void append_padded(std::string_view cell, std::size_t width, std::string& text) {
  const std::size_t end = text.size() + width;
  if (std::ranges::any_of(cell, continues_character)) {
    fmt::format_to(std::back_inserter(text), "{:<{}}", cell, width);
  } else if (text.append(cell).size() < end) {
    text.resize(end, ' ');
  }
}

/// Ids and cycles go by their numbers.
std::pair<std::uint64_t, std::string_view> cell_order(std::string_view cell) {
  cell = trimmed(cell);
  const std::string_view digits = cell.substr(0, cell.find_first_not_of("0123456789"));
  return {parse_number<std::uint64_t>(digits).value_or(~std::uint64_t{0}), cell};
}

bool is_share(Figure figure) { return figure == Figure::children || figure == Figure::overhead; }

class JointTable {
 public:
  JointTable(std::span<const EventTable> events, const ReportOptions& options)
      : events_(events),
        shape_(*std::ranges::find_if(events, [](const auto& one) { return !one.keys.empty(); })),
        options_(options),
        with_children_(std::ranges::any_of(events, &EventTable::with_children)) {
    join_rows();
    sort_rows();
    const ColumnNames names = options.table.columns(shape_.keys, with_children_);
    shows_children_ = std::ranges::count(names, figure_names[index(Figure::children)]) > 0;
    for (const std::string_view name : names) columns_.push_back(column_named(name));
    for (Column& column : columns_) column.width = width_of(column);
  }

  void write(std::string_view name, OutputFile& output) const {
    if (options_.table.shows_heading) {
      output.write(heading(name));
      output.write(line("# ", [&](const Column& column) { return title_of(column); }));
      const auto rule_of = [](const Column& column) { return std::string(column.width, '.'); };
      if (options_.table.separator.empty()) output.write(line("# ", rule_of));
      output.write("#\n");
    }
    const EventTable& leader = events_[0];
    const bool has_graphs = leader.graph_of && options_.style != ReportOptions::Style::none;
    for (const Row& row : rows_) {
      output.write(line("", [&](const Column& column) { return cell_of(row, column); }));
      if (!has_graphs || part_of(row, 0) == nullptr) continue;
      const auto position = static_cast<std::size_t>(part_of(row, 0) - leader.rows.data());
      write_graph(leader.graph_of(position), options_, leader.total, output);
    }
  }

 private:
  struct Column {
    std::optional<Figure> figure;
    /// Otherwise, its place among the keys.
    std::size_t key = 0;
    std::size_t width = 0;
  };
  struct Row {
    const std::vector<std::string>* cells = nullptr;
    /// Where its parts start in `parts_`.
    std::size_t start = 0;
  };

  const TableRow* part_of(const Row& row, std::size_t event) const {
    return parts_[row.start + event];
  }

  std::uint64_t sum_of(const Row& row, std::size_t event, Figure figure) const {
    const TableRow* part = part_of(row, event);
    if (part == nullptr) return 0;
    if (figure == Figure::children && events_[event].with_children) return part->inclusive.period;
    return figure == Figure::sample ? part->self.samples : part->self.period;
  }

  double share_of(const Row& row, std::size_t event, Figure figure) const {
    return percent(sum_of(row, event, figure), events_[event].total.period);
  }

  void join_rows() {
    // Two functions of one name are two rows.
    std::multimap<std::vector<std::string>, std::size_t> starts;
    for (std::size_t event = 0; event < events_.size(); ++event) {
      for (const TableRow& part : events_[event].rows) {
        if ((events_[event].with_children ? part.inclusive : part.self).samples == 0) continue;
        const auto [first, last] = starts.equal_range(part.cells);
        const auto open = std::find_if(first, last, [&](const auto& entry) {
          return parts_[entry.second + event] == nullptr;
        });
        const std::size_t start = open == last ? parts_.size() : open->second;
        if (open == last) {
          rows_.push_back({&part.cells, start});
          parts_.resize(start + events_.size());
          if (event + 1 < events_.size()) starts.emplace(part.cells, start);
        }
        parts_[start + event] = &part;
      }
    }
    std::erase_if(rows_, [&](const Row& row) {
      return share_of(row, 0, Figure::children) < options_.percent_limit;
    });
  }

  Column column_named(std::string_view name) const {
    const auto* const figure = std::ranges::find(figure_names, name);
    if (figure != figure_names.end()) return {static_cast<Figure>(figure - figure_names.begin())};
    return {.key = static_cast<std::size_t>(std::ranges::find(shape_.keys, name) -
                                            shape_.keys.begin())};
  }

  std::strong_ordering compare(const Row& one, const Row& other, const Column& column) const {
    if (!column.figure)
      return cell_order(one.cells->at(column.key)) <=> cell_order(other.cells->at(column.key));
    for (std::size_t event = 0; event < events_.size(); ++event) {
      const auto order =
          sum_of(other, event, *column.figure) <=> sum_of(one, event, *column.figure);
      if (std::is_neq(order)) return order;
    }
    return std::strong_ordering::equal;
  }

  void sort_rows() {
    std::vector<Column> columns;
    for (const std::string_view name : options_.table.order(with_children_))
      columns.push_back(column_named(name));
    std::ranges::stable_sort(rows_, [&](const Row& one, const Row& other) {
      for (const Column& column : columns) {
        if (const auto order = compare(one, other, column); std::is_neq(order))
          return std::is_lt(order);
      }
      return false;
    });
  }

  std::string title_of(const Column& column) const {
    static constexpr std::array titles{"Children", "Overhead", "Samples", "Period"};
    if (!column.figure) return std::string(shape_.titles.at(column.key));
    return column.figure == Figure::overhead && shows_children_ ? "Self"
                                                                : titles.at(index(*column.figure));
  }

  std::string figure_text(const Row& row, std::size_t event, Figure figure) const {
    return is_share(figure) ? fmt::format("{:.2f}%", share_of(row, event, figure))
                            : std::to_string(sum_of(row, event, figure));
  }

  std::string cell_of(const Row& row, const Column& column) const {
    if (!column.figure) return row.cells->at(column.key);
    const std::size_t width = options_.table.separator.empty() ? column.width / events_.size() : 1;
    std::string text = figure_text(row, 0, *column.figure);
    for (std::size_t event = 1; event < events_.size(); ++event)
      text += fmt::format(" {:>{}}", figure_text(row, event, *column.figure), width - 1);
    return text;
  }

  std::size_t width_of(const Column& column) const {
    constexpr std::size_t share_width = 8;
    constexpr std::size_t count_width = 12;
    std::size_t width = 0;
    if (column.figure && is_share(*column.figure)) return share_width * events_.size();
    for (const EventTable& event : events_) {
      if (column.figure) {
        const std::size_t digits = fmt::formatted_size(
            "{}", column.figure == Figure::sample ? event.total.samples : event.total.period);
        width = std::max(width, std::max(count_width, digits + 1) * events_.size());
      } else if (!event.perfs_widths.empty()) {
        width = std::max(width, event.perfs_widths.at(column.key));
      }
    }
    if (width != 0) return width;
    width = title_of(column).size();
    for (const Row& row : rows_) width = std::max(width, row.cells->at(column.key).size());
    return std::min(width, max_column_width);
  }

  std::string heading(std::string_view name) const {
    Weight total;
    std::uint64_t samples = 0;
    for (const EventTable& event : events_) {
      total += event.total;
      samples += event.samples_with_branches.value_or(event.total.samples);
    }
    const bool is_perfs = !shape_.perfs_widths.empty();
    return fmt::format("# Samples: {} of event{} '{}'\n# {}\n#\n",
                       is_perfs ? perfs_count_text(total.samples) : with_separators(samples),
                       events_.size() > 1 ? "s" : "", name,
                       shape_.samples_with_branches && !is_perfs
                           ? "Branches in them: " + with_separators(total.samples)
                           : fmt::format("Event count (approx.): {}", total.period));
  }

  template <typename TextOf>
  std::string line(std::string text, TextOf text_of) const {
    const std::string& separator = options_.table.separator;
    const bool is_perfs = !shape_.perfs_widths.empty();
    for (const Column& column : columns_) {
      const std::string cell = text_of(column);
      const bool is_first = &column == &columns_.front();
      if (!separator.empty()) {
        text.append(is_first ? "" : separator).append(separated_cell(cell, separator));
        continue;
      }
      if (!is_first || text.empty()) text += "  ";
      if (column.figure) {
        text.append(column.width - std::min(column.width, cell.size()), ' ').append(cell);
      } else if (is_perfs) {
        const std::size_t end = text.size() + column.width;
        text.append(cell).resize(end, ' ');
      } else {
        append_padded(cell, &column == &columns_.back() ? 1 : column.width, text);
      }
    }
    text += '\n';
    return text;
  }

  std::span<const EventTable> events_;
  const EventTable& shape_;
  const ReportOptions& options_;
  bool with_children_;
  bool shows_children_ = false;
  std::vector<Row> rows_;
  /// For each row, that of each event, or null.
  std::vector<const TableRow*> parts_;
  std::vector<Column> columns_;
};

}  // namespace

void write_joint_table(std::span<const EventTable> events, std::string_view name,
                       const ReportOptions& options, OutputFile& output) {
  JointTable(events, options).write(name, output);
}

}  // namespace lbrsim::replay

#include "replay/report/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text/percent.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

std::string title_of(SortKey key) {
  static constexpr std::array titles{"Command", "Pid:Command", "Shared Object", "Symbol",
                                     "Source:Line"};
  return titles.at(static_cast<std::size_t>(key));
}

std::string line_of(std::string start, const std::vector<std::string>& cells,
                    const std::vector<std::size_t>& widths) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    start += fmt::format("  {:<{}}", cells[column], column + 1 < cells.size() ? widths[column] : 1);
  }
  return start + "\n";
}

}  // namespace

std::string Rows::cell(SortKey key, TaskId task, const Label& frame) const {
  const Task& owner = (*tasks_)[task];
  switch (key) {
    case SortKey::comm: return owner.name;
    case SortKey::pid:
      return fmt::format("{}:{}", static_cast<std::int32_t>(owner.tid), owner.name);
    case SortKey::dso: return module_name(frame.module);
    case SortKey::srcline: return frame.source_text();
    case SortKey::symbol: break;
  }
  const bool in_kernel = frame.module != nullptr && frame.module->is_kernel();
  return fmt::format("[{}] {}", in_kernel ? 'k' : '.', frame.name);
}

std::size_t Rows::row_for(TaskId task, const Label& frame) {
  std::vector<std::string> cells;
  cells.reserve(keys_.size());
  for (const SortKey key : keys_) cells.push_back(cell(key, task, frame));
  const auto [entry, is_new] = numbers_.try_emplace(cells, rows_.size());
  if (is_new) rows_.push_back({std::move(cells)});
  return entry->second;
}

void Rows::write(const std::string& event_name, Weight total, bool with_children,
                 const std::function<Graph(std::size_t)>& graph_of, OutputFile& output) const {
  const auto weight_of = [&](std::size_t number) {
    return with_children ? rows_[number].inclusive : rows_[number].self;
  };
  const auto share = [&](Weight weight) { return percent(weight.period, total.period); };
  std::vector<std::size_t> shown;
  for (const auto& [cells, number] : numbers_) {
    if (weight_of(number).samples > 0 && share(weight_of(number)) >= options_->percent_limit)
      shown.push_back(number);
  }
  std::ranges::stable_sort(shown, std::greater(),
                           [&](std::size_t number) { return weight_of(number).period; });

  std::vector<std::string> titles;
  std::vector<std::string> rules;
  std::vector<std::size_t> widths;
  for (const SortKey key : keys_) {
    std::size_t width = titles.emplace_back(title_of(key)).size();
    for (const std::size_t number : shown)
      width = std::max(width, rows_[number].cells[widths.size()].size());
    rules.emplace_back(widths.emplace_back(std::min(width, max_column_width)), '.');
  }
  output.write(fmt::format("# Samples: {} of event '{}'\n# Event count (approx.): {}\n#\n",
                           with_separators(total.samples), event_name, total.period));
  output.write(line_of(with_children ? "# Children      Self" : "# Overhead", titles, widths));
  output.write(line_of(with_children ? "# ........  ........" : "# ........", rules, widths) +
               "#\n");
  for (const std::size_t number : shown) {
    const Row& row = rows_[number];
    const std::string children = with_children ? fmt::format("{:9.2f}%", share(row.inclusive)) : "";
    output.write(line_of(fmt::format("{}{:9.2f}%", children, share(row.self)), row.cells, widths));
    if (options_->style != ReportOptions::Style::none)
      write_graph(graph_of(number), *options_, total, output);
  }
}

}  // namespace lbrsim::replay

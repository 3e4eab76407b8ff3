#include "replay/report/rows.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::array<std::string_view, sort_key_names.size()> sort_key_titles{
    "Command", "Pid:Command", "Shared Object", "Symbol", "Source:Line", "CPU", "Source File"};

}  // namespace

std::string Rows::cell(SortKey key, TaskId task, const Label& frame) const {
  const Task& owner = (*tasks_)[task];
  switch (key) {
    case SortKey::comm: return owner.name;
    case SortKey::pid:
      return fmt::format("{}:{}", static_cast<std::int32_t>(owner.tid), owner.name);
    case SortKey::dso: return module_name(frame.module);
    case SortKey::srcline: return frame.source_text();
    case SortKey::cpu: return owner.cpu_text();
    case SortKey::srcfile:
      return frame.line == 0 ? "[unknown]"
                             : printable(frame.file.substr(frame.file.rfind('/') + 1));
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

EventTable Rows::table(Weight total, bool with_children,
                       std::function<Graph(std::size_t)> graph_of) const {
  EventTable table{.total = total, .with_children = with_children};
  for (const SortKey key : keys_) {
    table.keys.push_back(sort_key_names.at(index(key)));
    table.titles.push_back(sort_key_titles.at(index(key)));
  }
  std::vector<std::size_t> numbers;
  for (const auto& [cells, number] : numbers_) {
    numbers.push_back(number);
    table.rows.push_back(rows_[number]);
  }
  table.graph_of = [numbers = std::move(numbers), graph_of = std::move(graph_of)](
                       std::size_t position) { return graph_of(numbers[position]); };
  return table;
}

void Rows::write(const std::string& event_name, Weight total, bool with_children,
                 const std::function<Graph(std::size_t)>& graph_of, OutputFile& output) const {
  EventTable whole = table(total, with_children, graph_of);
  whole.event_name = event_name;
  write_table(std::move(whole), *options_, output);
}

}  // namespace lbrsim::replay

#include "replay/report/report_options.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text/choice.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {

void ReportOptions::parse_sort(std::string_view list) {
  sort.clear();
  for (const std::string_view name : ColumnList::parse(list, "sort key").names) {
    if (!find_choice(name, figure_names))
      sort.push_back(static_cast<SortKey>(choose("sort key", name, sort_key_names)));
  }
}

void ReportOptions::parse_call_graph(std::string_view list) {
  static constexpr std::array<std::string_view, 14> words{
      "none",     "graph",   "fractal", "folded",  "flat",   "caller", "callee",
      "function", "srcline", "address", "percent", "period", "count",  "branch"};
  constexpr std::size_t first_order = 5;
  constexpr std::size_t first_key = 7;
  constexpr std::size_t first_value = 10;
  bool has_threshold = false;
  for (const std::string_view word : split_list(list)) {
    if (word.find_first_of("0123456789.-") == 0) {
      if (std::exchange(has_threshold, true)) {
        print_limit = count_in(word, 0, std::numeric_limits<std::uint32_t>::max());
      } else {
        graph_limit = percentage_in(word);
      }
      continue;
    }
    const std::size_t position = choose("call graph option", word, words);
    if (position < first_order) {
      style = static_cast<Style>(position);
    } else if (position < first_key) {
      order = static_cast<Order>(position - first_order);
    } else if (position < first_value) {
      naming.key = static_cast<FrameKey>(position - first_key);
    } else if (words.at(position) == "branch") {
      branch_history = true;
    } else {
      value = static_cast<Value>(position - first_value);
    }
  }
}

std::vector<SortKey> ReportOptions::sort_keys() const {
  if (!sort.empty()) return sort;
  if (branch_history) return {SortKey::srcline, SortKey::symbol, SortKey::dso};
  return {SortKey::comm, SortKey::dso, SortKey::symbol};
}

bool ReportOptions::sorts_by(SortKey key) const {
  const auto keys = sort_keys();
  return std::ranges::find(keys, key) != keys.end();
}

}  // namespace lbrsim::replay

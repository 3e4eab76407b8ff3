#include "replay/report/report_options.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {

void ReportOptions::parse_sort(std::string_view list) {
  // perf calls the thread's column "pid". Its other spellings follow the five keys.
  static constexpr std::array<std::string_view, 7> names{"comm",    "pid", "dso", "symbol",
                                                         "srcline", "sym", "tid"};
  static constexpr std::array keys{SortKey::comm,    SortKey::pid,    SortKey::dso, SortKey::symbol,
                                   SortKey::srcline, SortKey::symbol, SortKey::pid};
  sort.clear();
  for (const std::string_view name : split_list(list)) {
    if (name != "overhead") sort.push_back(keys.at(choose("sort key", name, names)));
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
      if (std::exchange(has_threshold, true))
        throw InputError("perf's second number, the print limit, is not supported");
      graph_limit = percentage_in(word);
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

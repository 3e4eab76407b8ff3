#include "validators/sweep/value_list.hpp"

#include <fmt/core.h>

#include <set>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

void append_value(std::string value, std::vector<std::string>& values) {
  if (values.size() == max_sweep_runs)
    throw InputError(fmt::format("the limit is {} values", with_separators(max_sweep_runs)));
  values.push_back(std::move(value));
}

/// "FIRST..LAST", perhaps with ":STEP" or ":xFACTOR".
void append_series(std::string_view item, std::vector<std::string>& values) {
  const std::size_t dots = item.find("..");
  const std::string_view rest = item.substr(dots + 2);
  const std::size_t colon = rest.find(':');
  const std::string_view stride =
      colon == std::string_view::npos ? "1" : trimmed(rest.substr(colon + 1));
  const bool multiplies = stride.starts_with('x');
  const auto first = parse_count(item.substr(0, dots));
  const auto last = parse_count(rest.substr(0, colon));
  const auto step = parse_count(stride.substr(multiplies ? 1 : 0));
  if (!first || !last || !step) {
    throw InputError(fmt::format(
        "expected a series of whole numbers such as 1..5, 10..100:10 or 1e3..1e6:x10, found '{}'",
        item));
  }
  if (*first > *last) throw InputError(fmt::format("'{}' must go from low to high", item));
  if (multiplies ? *step < 2 || *first == 0 : *step == 0)
    throw InputError(fmt::format("'{}' never gets past its first value", item));
  for (std::uint64_t value = *first;; value = multiplies ? value * *step : value + *step) {
    append_value(std::to_string(value), values);
    if (multiplies ? value > *last / *step : *last - value < *step) break;
  }
}

std::string single_value(std::string_view item) {
  if (item.starts_with('[') != item.ends_with(']') || item == "[]")
    throw InputError("write a range that is one value as [5..9]");
  if (item.starts_with('[')) item = item.substr(1, item.size() - 2);
  if (printable(item) != item) throw InputError("a value must be printable UTF-8");
  const auto number = parse_count(item);
  if (number && item.size() == 3 && item[0] == '0' && *number < 100 && item[1] != 'x' &&
      item[1] != '.') {
    throw InputError("a comma separates values, so write ten thousand as 10000 or 10_000");
  }
  return number ? std::to_string(*number) : std::string(item);
}

}  // namespace

std::vector<std::string> expand_value_list(std::string_view list) {
  std::vector<std::string> values;
  for (const std::string_view item : split_list(list)) {
    if (!item.starts_with('[') && item.find("..") != std::string_view::npos) {
      append_series(item, values);
    } else {
      append_value(single_value(item), values);
    }
  }
  if (values.empty()) throw InputError("the list is empty");
  std::set<std::string> seen;
  std::erase_if(values, [&](const std::string& value) { return !seen.insert(value).second; });
  return values;
}

}  // namespace lbrsim::validators

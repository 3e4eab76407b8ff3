#include "sim/scenario/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::sim {
namespace {

using Shape = YamlNode::Kind;

constexpr std::size_t max_name_bytes = 200;

}  // namespace

void Value::fail(std::string_view cause) const {
  throw InputError::at_line(source_->path, place().line, place().column, cause);
}

void Value::fail_expecting(std::string_view expected) const {
  static constexpr std::array kinds{"nothing", "", "a list", "a map"};
  const std::string found = is(Shape::scalar) ? "'" + node_->text.substr(0, max_name_bytes) + "'"
                                              : kinds.at(static_cast<std::size_t>(node_->kind));
  fail(fmt::format("expected {}, found {}", expected, found));
}

void Value::spend(std::size_t amount) const {
  if (amount > source_->budget) {
    fail(
        fmt::format("the scenario is too large once its aliases and shorthands are written out; "
                    "the limit is about {} steps",
                    with_separators(limits::steps)));
  }
  source_->budget -= amount;
}

const std::string& Value::text() const {
  if (!is(Shape::scalar)) fail_expecting("a single value");
  spend(node_->text.size() / max_name_bytes);
  return node_->text;
}

Name Value::name() const {
  if (!is(Shape::scalar) || text().empty()) fail_expecting("a name");
  if (text().size() > max_name_bytes || printable(text()) != text()) {
    fail(fmt::format("a name has at most {} bytes of printable UTF-8", max_name_bytes));
  }
  return {text(), place()};
}

bool Value::boolean() const {
  const auto value = is(Shape::scalar) ? parse_boolean(text()) : std::nullopt;
  if (!value) fail_expecting("true or false");
  return *value;
}

std::uint64_t Value::checked_count(std::string_view digits, std::uint64_t least,
                                   std::uint64_t most) const {
  const auto number = parse_count(digits);
  if (!number) fail_expecting("a whole number such as 250, 10_000 or 1e6");
  if (*number < least || *number > most) {
    fail_expecting(
        fmt::format("a number from {} to {}", with_separators(least), with_separators(most)));
  }
  return *number;
}

std::uint64_t Value::count(std::uint64_t least, std::uint64_t most) const {
  return checked_count(node_->text, least, most);
}

Range Value::range(std::uint64_t least, std::uint64_t most) const {
  Range result;
  const std::string_view digits = node_->text;
  if (is(Shape::list) && node_->children.size() == 2) {
    result = {items()[0].count(least, most), items()[1].count(least, most)};
  } else if (const std::size_t dots = digits.find(".."); dots != std::string_view::npos) {
    result = {checked_count(digits.substr(0, dots), least, most),
              checked_count(digits.substr(dots + 2), least, most)};
  } else if (parse_count(digits)) {
    result.low = result.high = count(least, most);
  } else {
    fail_expecting("a whole number such as 10_000, or a range such as 5..9");
  }
  if (result.low > result.high) fail("a range goes from its low end to its high end");
  return result;
}

double Value::share() const {
  std::string_view digits = node_->text;
  const double whole = strip_percent_sign(digits) ? 100 : 1;
  const double number = parse_real(digits).value_or(-1);
  if (number < 0 || number > whole) fail_expecting("a share from 0 to 1, such as 0.25 or 25%");
  return number / whole;
}

std::size_t Value::choice(std::string_view what, Choices choices) const {
  if (const auto position = find_choice(text(), choices)) return *position;
  fail(unknown_choice_message(what, text(), choices));
}

std::vector<Value> Value::items() const {
  if (is(Shape::null)) return {};
  if (!is(Shape::list)) return {*this};
  spend(node_->children.size());
  std::vector<Value> result;
  result.reserve(node_->children.size());
  for (const YamlNode* child : node_->children) result.emplace_back(*child, *source_);
  return result;
}

void Value::collect_entries(std::vector<std::pair<Value, Value>>& entries, unsigned nesting) const {
  if (is(Shape::null)) return;
  if (!is(Shape::map)) fail_expecting("a map of 'key: value'");
  if (nesting > limits::nesting) fail(fmt::format("merged more than {} deep", limits::nesting));
  spend(1 + node_->children.size());
  std::set<std::string_view> seen;
  std::vector<Value> merged;
  for (std::size_t position = 0; position < node_->children.size(); position += 2) {
    const Value key(*node_->children[position], *source_);
    const Value value(*node_->children[position + 1], *source_);
    if (!seen.insert(key.text()).second) key.fail(fmt::format("'{}' is given twice", key.text()));
    if (key.text() == "<<") {
      merged = value.items();
    } else {
      entries.emplace_back(key, value);
    }
  }
  for (const Value& map : merged) map.collect_entries(entries, nesting + 1);
}

std::vector<std::pair<Value, Value>> Value::entries() const {
  std::vector<std::pair<Value, Value>> result;
  collect_entries(result, 0);
  // A map's own keys come first, and win over merged ones.
  std::set<std::string_view> seen;
  std::erase_if(result, [&](const auto& entry) { return !seen.insert(entry.first.text()).second; });
  return result;
}

Fields Value::fields(Choices keys) const {
  Fields result(*this);
  for (const auto& [key, value] : entries()) {
    // A place for anchors that are used elsewhere.
    if (key.text().starts_with("x-")) continue;
    const std::string_view known = keys[key.choice("key", keys)];
    if (result[known]) key.fail(fmt::format("'{}' is given twice", known));
    result.values_.emplace_back(known, value);
  }
  return result;
}

Fields Value::fields(std::initializer_list<std::string_view> keys) const {
  return fields(Choices(keys.begin(), keys.size()));
}

std::optional<Value> Fields::operator[](std::string_view key) const {
  const auto found = std::ranges::find(values_, key, &std::pair<std::string_view, Value>::first);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

Value Fields::required(std::string_view key) const {
  if (const auto value = (*this)[key]) return *value;
  map_.fail(fmt::format("'{}' is missing here", key));
}

}  // namespace lbrsim::sim

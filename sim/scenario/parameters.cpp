#include "sim/scenario/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text/text.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::size_t max_parameters = 1000;
constexpr std::size_t max_override_bytes = 200;

/// The letters, digits and underscores that `text` starts with; nothing if a digit is first.
std::string_view leading_identifier(std::string_view text) {
  constexpr std::string_view allowed =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (text.empty() || (text[0] >= '0' && text[0] <= '9')) return {};
  return text.substr(0, text.find_first_not_of(allowed));
}

}  // namespace

Override Override::parse(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  const std::string_view name = trimmed(text.substr(0, equals));
  const std::string_view value = trimmed(text.substr(std::min(equals + 1, text.size())));
  if (name.empty() || value.empty())
    throw InputError(fmt::format("expected NAME=VALUE, found '{}'", text));
  return {std::string(name), std::string(value)};
}

std::size_t choose_overridable(std::string_view name, const std::vector<std::string>& names) {
  const auto exact = std::ranges::find(names, name);
  if (exact != names.end()) return static_cast<std::size_t>(exact - names.begin());
  return choose("parameter or setting", name,
                std::vector<std::string_view>(names.begin(), names.end()));
}

Parameters::Parameters(const YamlNode& root, ValueSource& source) : root_(&root), source_(&source) {
  static constexpr std::array<std::string_view, 1> section_name{"parameters"};
  for (const auto& [title, section] : Value(root, source).entries()) {
    if (!find_choice(title.text(), section_name)) continue;
    for (const auto& [key, value] : section.entries()) {
      const std::string name = key.name().text;
      if (leading_identifier(name) != name)
        key.fail("a parameter's name has letters, digits and '_', and no digit first");
      if (names_.size() == max_parameters)
        key.fail(fmt::format("the limit is {} parameters", with_separators(max_parameters)));
      if (value.text().find('$') != std::string::npos)
        value.fail("a parameter's default cannot hold '$'");
      names_.push_back(name);
      parameters_.emplace(name, Parameter{key, value.text()});
    }
  }
}

void Parameters::set(const std::string& name, const std::string& value) {
  if (value.size() > max_override_bytes) {
    throw InputError(fmt::format("{}: a value has at most {} bytes", name, max_override_bytes));
  }
  parameters_.at(name).value = value;
}

const YamlNode& Parameters::substitute() {
  // In a file without parameters, '$' is a letter like any other.
  if (names_.empty()) return *root_;
  const YamlNode& result = *copy(*root_);
  for (const auto& [name, parameter] : parameters_) {
    if (parameter.is_used) continue;
    parameter.key.fail(
        fmt::format("the parameter is never used; write ${} where it applies", name));
  }
  return result;
}

// An anchor is met before its aliases, so this recurses no deeper than the text nests.
const YamlNode* Parameters::copy(const YamlNode& node) {
  if (const auto known = copies_.find(&node); known != copies_.end()) return known->second;
  YamlNode& result = nodes_.emplace_back(node);
  if (node.kind == YamlNode::Kind::scalar) result.text = substituted_text(Value(node, *source_));
  for (const YamlNode*& child : result.children) child = copy(*child);
  return copies_[&node] = &result;
}

std::string Parameters::substituted_text(const Value& scalar) {
  std::string result;
  std::string_view rest = scalar.text();
  for (std::size_t dollar = 0; (dollar = rest.find('$')) != std::string_view::npos;) {
    result += rest.substr(0, dollar);
    rest.remove_prefix(dollar + 1);
    const std::string_view name = leading_identifier(rest);
    if (name.empty()) {
      if (rest.starts_with('{')) scalar.fail("write a parameter as $name, without braces");
      if (rest.starts_with('$')) rest.remove_prefix(1);
      result += '$';
      continue;
    }
    const auto found = parameters_.find(name);
    if (found == parameters_.end()) {
      scalar.fail(unknown_choice_message(
          "parameter", name, std::vector<std::string_view>(names_.begin(), names_.end())));
    }
    found->second.is_used = true;
    scalar.spend(found->second.value.size());
    result += found->second.value;
    rest.remove_prefix(name.size());
  }
  return result.append(rest);
}

}  // namespace lbrsim::sim

#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/choice.hpp"
#include "sim/scenario/yaml_tree.hpp"

namespace lbrsim::sim {

/// What a step counts against a file's budget, where reading one node counts 1.
inline constexpr std::size_t step_cost = 16;

/// What all the values of one file share.
struct ValueSource {
  std::string path;
  /// Aliases and shorthands can make a short file stand for a vast program, so all that is read
  /// or written out is counted.
  std::size_t budget = step_cost * limits::steps;
};

class Fields;

/// A YAML node, read as one of the scenario language's types. Each failure names its place.
class Value {
 public:
  Value(const YamlNode& node, ValueSource& source) : node_(&node), source_(&source) {}

  Place place() const { return node_->place; }
  bool is(YamlNode::Kind kind) const { return node_->kind == kind; }

  const std::string& text() const;
  Name name() const;
  bool boolean() const;
  std::uint64_t count(std::uint64_t least, std::uint64_t most) const;
  /// `5`, `5..9` or `[5, 9]`.
  Range range(std::uint64_t least, std::uint64_t most) const;
  /// `0.25` or `25%`.
  double share() const;
  std::size_t choice(std::string_view what, Choices choices) const;

  /// A lone item stands for a list of one, and nothing for an empty list.
  std::vector<Value> items() const;
  /// Of a map, with merge keys (`<<`) applied and no key twice.
  std::vector<std::pair<Value, Value>> entries() const;
  /// Of a map that may have only these keys.
  Fields fields(Choices keys) const;
  Fields fields(std::initializer_list<std::string_view> keys) const;

  /// Counts `amount` against the file's budget.
  void spend(std::size_t amount) const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  [[noreturn]] void fail_expecting(std::string_view expected) const;
  std::uint64_t checked_count(std::string_view digits, std::uint64_t least,
                              std::uint64_t most) const;
  void collect_entries(std::vector<std::pair<Value, Value>>& entries, unsigned nesting) const;

  const YamlNode* node_;
  ValueSource* source_;
};

class Fields {
 public:
  std::optional<Value> operator[](std::string_view key) const;
  Value required(std::string_view key) const;

 private:
  friend class Value;
  explicit Fields(Value map) : map_(map) {}

  Value map_;
  std::vector<std::pair<std::string_view, Value>> values_;
};

}  // namespace lbrsim::sim

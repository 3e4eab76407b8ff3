#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "sim/scenario/value.hpp"

// One scenario file stands for many: from outside, its parameters and its settings can be given
// other values.

namespace lbrsim::sim {

/// Another value for a parameter or, if none has the name, for `cpu` or a key of `sampling` or
/// `machine`.
struct Override {
  std::string name;
  std::string value;

  /// Reads "NAME=VALUE". Throws an InputError for anything else.
  static Override parse(std::string_view text);
};

Scenario load_scenario(const std::string& path, const std::vector<Override>& overrides);
Scenario parse_scenario(std::string text, const std::string& path,
                        const std::vector<Override>& overrides);

/// The names that an override may have: the file's parameters, then the settings.
std::vector<std::string> overridable_names(const std::string& text, const std::string& path);

/// The position of `name` among `names`: as it is spelled, or else in the loose way of keys. Throws
/// an InputError if it is not there.
std::size_t choose_overridable(std::string_view name, const std::vector<std::string>& names);

/// A file's `parameters` section.
class Parameters {
 public:
  Parameters(const YamlNode& root, ValueSource& source);

  /// In the file's order.
  const std::vector<std::string>& names() const { return names_; }
  void set(const std::string& name, const std::string& value);

  /// The file's tree with each `$name` replaced. It lasts as long as this object.
  const YamlNode& substitute();

 private:
  struct Parameter {
    Value key;
    std::string value;
    bool is_used = false;
  };

  const YamlNode* copy(const YamlNode& node);
  std::string substituted_text(const Value& scalar);

  const YamlNode* root_;
  ValueSource* source_;
  std::vector<std::string> names_;
  std::map<std::string, Parameter, std::less<>> parameters_;
  std::deque<YamlNode> nodes_;
  /// An alias stays one node with its anchor, so the copy is no larger than the tree.
  std::map<const YamlNode*, const YamlNode*> copies_;
};

}  // namespace lbrsim::sim

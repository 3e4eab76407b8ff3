#pragma once

#include <deque>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace lbrsim::sim {

/// An alias is the same node as its anchor, so a tree is never larger than its text.
struct YamlNode {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  Place place;
  std::string text;
  /// A map has its keys and values in turn.
  std::vector<const YamlNode*> children;
};

/// One YAML document, with the place of every node.
class YamlTree {
 public:
  /// Throws an InputError that names `path`, the line and the column.
  YamlTree(const std::string& text, const std::string& path);

  const YamlNode& root() const { return nodes_.front(); }

 private:
  std::deque<YamlNode> nodes_;
};

}  // namespace lbrsim::sim

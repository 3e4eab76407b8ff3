#include "sim/scenario/yaml_tree.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/errors.hpp"

namespace lbrsim::sim {
namespace {

using NodeKind = YamlNode::Kind;

Place place_of(const YAML::Mark& mark) {
  return {static_cast<std::uint32_t>(std::max(mark.line, 0) + 1),
          static_cast<std::uint32_t>(std::max(mark.column, 0) + 1)};
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::deque<YamlNode>& nodes) : nodes_(&nodes) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(NodeKind::null, mark, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add(NodeKind::scalar, mark, anchor).text = value;
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const YamlNode* target = anchors_.at(anchor);
    if (std::ranges::find(open_, target) != open_.end()) {
      throw YAML::ParserException(mark, "an alias cannot be used inside its own anchor");
    }
    open_.back()->children.push_back(target);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(NodeKind::list, mark, anchor);
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(NodeKind::map, mark, anchor);
  }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  YamlNode& add(NodeKind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    YamlNode& node = nodes_->emplace_back(YamlNode{kind, place_of(mark)});
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    if (open_.empty()) return node;
    auto& siblings = open_.back()->children;
    // An absent value is reported where the next thing starts; its key is the better place.
    if (kind == NodeKind::null && open_.back()->kind == NodeKind::map && siblings.size() % 2 == 1) {
      node.place = siblings.back()->place;
    }
    siblings.push_back(&node);
    return node;
  }

  void open(NodeKind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == limits::nesting) {
      throw YAML::ParserException(mark, fmt::format("nested more than {} deep", limits::nesting));
    }
    open_.push_back(&add(kind, mark, anchor));
  }

  std::deque<YamlNode>* nodes_;
  std::vector<YamlNode*> open_;
  std::map<YAML::anchor_t, const YamlNode*> anchors_;
};

/// Undoes what old Macs and pasting from a web page do. yaml-cpp itself reads UTF-16, which the
/// zero bytes give away.
std::string normalised(const std::string& text) {
  if (text.find('\0') != std::string::npos) return text;
  std::string result = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}});
  if (result.ends_with('\x1a')) result.pop_back();
  return result;
}

/// yaml-cpp's messages describe its parser's state, so the usual cause is added.
std::string explain(const YAML::Exception& error, const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 0; number <= error.mark.line + 1 && std::getline(lines, line); ++number) {
    const bool is_near = number >= error.mark.line - 1;
    if (is_near && line.starts_with("```")) return error.msg + "; remove the ``` lines";
    if (is_near && line.find('\t') < line.find_first_not_of(" \t")) {
      return error.msg + "; YAML indents with spaces, not tabs";
    }
  }
  if (error.msg.find("flow") != std::string::npos) return error.msg + "; is a ] or } missing?";
  if (error.msg.find("map") != std::string::npos || error.msg.find("seq") != std::string::npos) {
    return error.msg + "; check the indentation, and that a space follows each ':' and '-'";
  }
  return error.msg;
}

}  // namespace

YamlTree::YamlTree(const std::string& text, const std::string& path) {
  const std::string clean = normalised(text);
  std::istringstream input(clean);
  try {
    YAML::Parser parser(input);
    TreeBuilder builder(nodes_);
    parser.HandleNextDocument(builder);
    std::deque<YamlNode> later;
    TreeBuilder later_builder(later);
    if (parser.HandleNextDocument(later_builder) && later.front().kind != NodeKind::null) {
      const Place place = later.front().place;
      throw InputError::at_line(path, place.line, place.column,
                                "a second document starts here; a file holds one scenario");
    }
  } catch (const YAML::Exception& error) {
    const Place place = place_of(error.mark);
    throw InputError::at_line(path, place.line, place.column, explain(error, clean));
  }
  if (nodes_.empty()) nodes_.emplace_back();
}

}  // namespace lbrsim::sim

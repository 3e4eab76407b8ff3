#include "replay/live/fading_tree.hpp"

#include <algorithm>
#include <utility>

namespace lbrsim::replay {

FadingTree::Index FadingTree::step(Index parent, NameKey name, double weight, bool is_guess) {
  const auto [entry, is_new] =
      children_.try_emplace({parent, name}, static_cast<Index>(nodes_.size()));
  if (is_new) nodes_.push_back({name, parent});
  Node& node = nodes_[entry->second];
  node.weight += weight;
  if (is_guess) node.guessed += weight;
  return entry->second;
}

void FadingTree::add_branch(Index node, ChainRole role, const HistoryEntry& entry) {
  if (node >= statistics_.size()) statistics_.resize(nodes_.size());
  Statistics& statistics = statistics_[node];
  statistics.older.add(role, entry);
  statistics.newer.add(role, entry);
  statistics.has_newer = true;
}

std::string FadingTree::statistics_text(Index node) const {
  return (node < statistics_.size() ? statistics_[node].older : BranchStatistics()).text();
}

void FadingTree::start_statistics_span() {
  for (Statistics& statistics : statistics_) {
    if (statistics.has_newer) statistics = {.older = statistics.newer};
  }
}

void FadingTree::fade(double kept_share, double least_weight) {
  bool has_faint_node = false;
  for (Node& node : std::span(nodes_).subspan(1)) {
    node.weight *= kept_share;
    node.guessed *= kept_share;
    node.forgotten *= kept_share;
    has_faint_node = has_faint_node || node.weight <= least_weight;
  }
  if (has_faint_node) drop_up_to(least_weight);
}

void FadingTree::trim(std::size_t most_nodes) {
  if (nodes_.size() <= most_nodes) return;
  std::vector<double> weights(nodes_.size());
  std::ranges::transform(nodes_, weights.begin(), &Node::weight);
  drop_up_to(middle_weight(std::move(weights)));
}

void FadingTree::drop_up_to(double weight) {
  constexpr Index dropped = ~Index{0};
  std::vector<Index> moved_to(nodes_.size(), dropped);
  moved_to[root] = root;
  if (!statistics_.empty()) statistics_.resize(nodes_.size());
  children_.clear();
  Index kept = 1;
  for (Index number = 1; number < nodes_.size(); ++number) {
    Node node = nodes_[number];
    node.parent = moved_to[node.parent];
    if (node.parent == dropped) continue;
    if (node.weight <= weight) {
      nodes_[node.parent].forgotten += node.weight;
      continue;
    }
    nodes_[kept] = node;
    if (!statistics_.empty()) statistics_[kept] = statistics_[number];
    children_[{node.parent, node.name}] = kept;
    moved_to[number] = kept++;
  }
  nodes_.resize(kept);
  if (!statistics_.empty()) statistics_.resize(kept);
}

double middle_weight(std::vector<double> weights) {
  const auto middle = weights.begin() + std::ssize(weights) / 2;
  std::ranges::nth_element(weights, middle);
  return *middle;
}

}  // namespace lbrsim::replay

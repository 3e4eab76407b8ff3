#include "replay/report/branch_tree.hpp"

#include <algorithm>

namespace lbrsim::replay {

StackId BranchTree::root_of(std::size_t row) {
  const StackId root = tree_.push(empty_stack, static_cast<std::uint32_t>(row));
  if (index(root) == nodes_.size()) nodes_.emplace_back();
  return root;
}

void BranchTree::add(std::size_t row, const PackedChains& links, Chain chain) {
  HistoryEntry entry;
  for (StackId node = root_of(row); chain.start < chain.end;) {
    unpack_one(node);
    node = visit(node, links.at(chain.start++, entry), chain.period);
    if (nodes_[index(node)].weight.samples > 1) continue;
    const std::size_t start = tails_.size();
    while (chain.start < chain.end) tails_.append(links.at(chain.start++, entry));
    nodes_[index(node)].tail = {start, tails_.size(), chain.period};
  }
}

std::vector<StackId> BranchTree::children_of(StackId id) {
  unpack_one(id);
  std::vector<StackId> children;
  for (StackId child = nodes_[index(id)].newest_child; child != empty_stack;
       child = nodes_[index(child)].older_sibling) {
    children.push_back(child);
  }
  std::ranges::reverse(children);
  return children;
}

std::uint32_t BranchTree::key_of(const Frame& frame) {
  if (!keeps_addresses_) return static_cast<std::uint32_t>(frame.location);
  const auto next_key = static_cast<std::uint32_t>(address_keys_.size());
  return address_keys_.try_emplace({frame.location, frame.address}, next_key).first->second;
}

StackId BranchTree::visit(StackId parent, const ChainLink& link, std::uint64_t period) {
  const StackId id = tree_.push(parent, key_of(link.frame));
  const bool is_new = index(id) == nodes_.size();
  if (is_new) {
    const StackId sibling = std::exchange(nodes_[index(parent)].newest_child, id);
    nodes_.push_back({.frame = link.frame, .older_sibling = sibling});
  }
  Node& node = nodes_[index(id)];
  if (link.entry != nullptr) node.statistics.add(link.role, *link.entry);
  if (is_new) node.statistics.note_first_visit();
  node.weight += {1, period};
  return id;
}

void BranchTree::unpack_one(StackId id) {
  const Chain tail = nodes_[index(id)].tail;
  if (tail.start == tail.end) return;
  nodes_[index(id)].tail = {};
  HistoryEntry entry;
  const StackId child = visit(id, tails_.at(tail.start, entry), tail.period);
  nodes_[index(child)].tail = {tail.start + 1, tail.end, tail.period};
}

}  // namespace lbrsim::replay

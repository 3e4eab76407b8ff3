#include "replay/report/branch_tree.hpp"

namespace lbrsim::replay {

StackId BranchTree::add_root() {
  nodes_.emplace_back();
  tails_.emplace_back();
  return tree_.push(empty_stack, {static_cast<std::uint32_t>(tree_.size()), Address{}});
}

void BranchTree::add(StackId root, std::span<const ChainLink> chain, std::uint64_t period) {
  StackId node = root;
  for (std::size_t position = 0; position < chain.size(); ++position) {
    unpack_one(node);
    node = visit(node, chain[position], period);
    if (nodes_[index(node)].weight.samples > 1) continue;
    const std::size_t start = links_.size();
    for (const ChainLink& link : chain.subspan(position + 1)) pack(link);
    tails_[index(node)] = {start, links_.size(), period};
    return;
  }
}

const std::vector<StackId>& BranchTree::children_of(StackId id) {
  unpack_one(id);
  return nodes_[index(id)].children;
}

StackId BranchTree::visit(StackId parent, const ChainLink& link, std::uint64_t period) {
  const StackId id = tree_.push(parent, {static_cast<std::uint32_t>(link.frame.location),
                                         keeps_addresses_ ? link.frame.address : Address{}});
  const bool is_new = index(id) == nodes_.size();
  if (is_new) {
    nodes_.push_back({link.frame});
    tails_.emplace_back();
    nodes_[index(parent)].children.push_back(id);
  }
  Node& node = nodes_[index(id)];
  if (link.entry != nullptr) node.statistics.add(link.role, *link.entry);
  if (is_new) node.statistics.note_first_visit();
  node.weight += {1, period};
  return id;
}

void BranchTree::pack(const ChainLink& link) {
  PackedLink& packed = links_.emplace_back(
      PackedLink{.address = raw(link.frame.address), .location = link.frame.location});
  packed.role = static_cast<std::uint32_t>(link.role) & 3U;
  if (link.entry == nullptr) return;
  const perfdata::Branch& branch = link.entry->branch;
  packed.other_end = link.role == ChainRole::target ? branch.from : branch.to;
  packed.flags = branch.flags;
  if (link.entry->counts == counts_of(branch)) return;
  if (merged_counts_.empty() || merged_counts_.back() != link.entry->counts)
    merged_counts_.push_back(link.entry->counts);
  packed.counts = merged_counts_.size() & 0x3fff'ffffU;
}

void BranchTree::unpack_one(StackId id) {
  const Tail tail = std::exchange(tails_[index(id)], {});
  if (tail.start == tail.end) return;
  const PackedLink& packed = links_[tail.start];
  const auto role = static_cast<ChainRole>(packed.role);
  HistoryEntry entry{.branch = {packed.address, packed.other_end, packed.flags}};
  if (role == ChainRole::target) std::swap(entry.branch.from, entry.branch.to);
  entry.counts = packed.counts == 0 ? counts_of(entry.branch) : merged_counts_[packed.counts - 1U];
  const StackId child = visit(id,
                              {{Address{packed.address}, packed.location},
                               role,
                               role == ChainRole::frame ? nullptr : &entry},
                              tail.period);
  tails_[index(child)] = {tail.start + 1, tail.end, tail.period};
}

}  // namespace lbrsim::replay

#pragma once

#include <vector>

#include "base/containers/stack_tree.hpp"
#include "replay/history/packed_chains.hpp"
#include "replay/report/profile.hpp"

namespace lbrsim::replay {

/// Chains of branch history, merged where they start alike, under one root for each row.
///
/// Two chains seldom agree for more than a few branches. So the part of a chain that no other has
/// reached is kept packed, and becomes nodes one at a time, when another chain or a reader comes.
class BranchTree {
 public:
  /// One sample's links within some PackedChains.
  struct Chain {
    std::size_t start = 0;
    std::size_t end = 0;
    std::uint64_t period = 0;
  };

  struct Node {
    Frame frame;
    Weight weight;
    BranchStatistics statistics;
    Chain tail;
    StackId newest_child = empty_stack;
    StackId older_sibling = empty_stack;
  };

  /// perf also tells one location's addresses in different processes apart.
  explicit BranchTree(bool keeps_addresses) : keeps_addresses_(keeps_addresses) {}

  StackId root_of(std::size_t row);
  void add(std::size_t row, const PackedChains& links, Chain chain);

  /// Valid until the tree is next changed or asked for children.
  const Node& operator[](StackId id) const { return nodes_[index(id)]; }
  /// In the order in which they first appeared.
  std::vector<StackId> children_of(StackId id);

 private:
  std::uint32_t key_of(const Frame& frame);
  StackId visit(StackId parent, const ChainLink& link, std::uint64_t period);
  void unpack_one(StackId id);

  bool keeps_addresses_;
  absl::flat_hash_map<std::pair<LocationId, Address>, std::uint32_t> address_keys_;
  /// A root's key is its row.
  StackTree<std::uint32_t> tree_;
  LargeVector<Node> nodes_{1};
  PackedChains tails_;
};

}  // namespace lbrsim::replay

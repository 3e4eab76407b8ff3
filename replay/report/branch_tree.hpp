#pragma once

#include <deque>
#include <span>
#include <vector>

#include "binary/memory/stack_tree.hpp"
#include "replay/history/chain_builder.hpp"
#include "replay/report/profile.hpp"

namespace lbrsim::replay {

/// Chains of branch history, merged where they start alike, under one root for each row.
///
/// Two chains seldom agree for more than a few branches. So the part of a chain that no other has
/// reached is kept packed, and becomes nodes one at a time, when another chain or a reader comes.
class BranchTree {
 public:
  struct Node {
    Frame frame;
    Weight weight;
    BranchStatistics statistics;
    std::vector<StackId> children;
  };

  /// perf also tells one location's addresses in different processes apart.
  explicit BranchTree(bool keeps_addresses) : keeps_addresses_(keeps_addresses) {}

  StackId add_root();
  void add(StackId root, std::span<const ChainLink> chain, std::uint64_t period);

  const Node& operator[](StackId id) const { return nodes_[index(id)]; }
  /// In the order in which they first appeared.
  const std::vector<StackId>& children_of(StackId id);

 private:
  struct PackedLink {
    std::uint64_t address = 0;
    /// Of a branch: its other end, and its flags.
    std::uint64_t other_end = 0;
    std::uint64_t flags = 0;
    LocationId location{};
    /// 1 + index into `merged_counts_`, if the flags alone do not give its counts.
    std::uint32_t counts : 30 = 0;
    std::uint32_t role : 2 = 0;
  };

  struct Tail {
    std::size_t start = 0;
    std::size_t end = 0;
    std::uint64_t period = 0;
  };

  StackId visit(StackId parent, const ChainLink& link, std::uint64_t period);
  void pack(const ChainLink& link);
  void unpack_one(StackId id);

  bool keeps_addresses_;
  binary::StackTree<std::pair<std::uint32_t, Address>> tree_;
  std::deque<Node> nodes_{1};
  std::vector<Tail> tails_{1};  // by node
  LargeVector<PackedLink> links_;
  std::deque<BranchCounts> merged_counts_;
};

}  // namespace lbrsim::replay

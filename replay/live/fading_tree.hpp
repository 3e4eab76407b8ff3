#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "replay/history/branch_statistics.hpp"

namespace lbrsim::replay {

/// The hash of what is shown. Unlike a table's index, it lasts while things come and go.
enum class NameKey : std::uint64_t {};

/// A prefix tree of bounded size whose weights fade.
class FadingTree {
 public:
  using Index = std::uint32_t;
  static constexpr Index root = 0;

  struct Node {
    NameKey name{};
    Index parent = root;  // always less than the node's own index
    /// Of the chains through here; of those, the part in which this frame is a guess, and the part
    /// that goes on in nodes that were not kept.
    double weight = 0;
    double guessed = 0;
    double forgotten = 0;
  };

  /// Whole counts cannot fade, so the older of two overlapping spans is shown, and dropped in turn.
  struct Statistics {
    BranchStatistics older;
    BranchStatistics newer;
    bool has_newer = false;
  };

  /// Adds `weight` to a child of `parent`, and returns that child.
  Index step(Index parent, NameKey name, double weight, bool is_guess = false);
  void end_early(Index node, double weight) { nodes_[node].forgotten += weight; }
  void add_branch(Index node, ChainRole role, const HistoryEntry& entry);

  /// Scales all weights by `kept_share`, and drops the nodes that are then at most `least_weight`.
  void fade(double kept_share, double least_weight);
  void start_statistics_span();
  /// If there are more than `most_nodes`, keeps the heavier half. Indices change.
  void trim(std::size_t most_nodes);

  const std::vector<Node>& nodes() const { return nodes_; }
  /// As `report` prints it after a branch or a frame.
  std::string statistics_text(Index node) const;

 private:
  void drop_up_to(double weight);

  std::vector<Node> nodes_{1};
  std::vector<Statistics> statistics_;  // by node, as far as any has some
  absl::flat_hash_map<std::pair<Index, NameKey>, Index> children_;
};

/// The median. `weights` must not be empty.
double middle_weight(std::vector<double> weights);

}  // namespace lbrsim::replay

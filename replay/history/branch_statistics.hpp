#pragma once

#include <string>

#include "replay/history/history.hpp"

namespace lbrsim::replay {

/// A branch gives a chain two nodes; a frame of the callchain gives one.
enum class ChainRole : std::uint8_t { frame, target, source };

/// What the samples say about one node of a branch-history graph.
class BranchStatistics {
 public:
  void add(ChainRole role, const HistoryEntry& entry);

  /// Such as " (cycles:4 iter:7 avg_cycles:12)"; empty if there is nothing to say.
  std::string text() const;
  /// With perf 6.1's arithmetic, which divides iterations by one visit too few and takes a missing
  /// flag for a misprediction.
  std::string text_as_perf() const;

  /// perf does not count the visit that made a node when it divides the iterations.
  void note_first_visit() { first_visit_was_source_ = role_ == ChainRole::source; }

 private:
  void add_types(std::vector<std::string>& fields) const;

  ChainRole role_ = ChainRole::frame;  // of the latest visit by a branch
  bool first_visit_was_source_ = false;
  bool goes_forwards_ = false;
  bool goes_backwards_ = false;
  bool crosses_4k_ = false;
  bool crosses_2m_ = false;
  std::uint32_t types_ = 0;  // a bit for each of `branch_type_names`
  BranchCounts as_target_;
  BranchCounts as_source_;
};

}  // namespace lbrsim::replay

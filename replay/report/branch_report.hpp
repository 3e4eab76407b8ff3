#pragma once

#include <map>

#include "base/process/background_worker.hpp"
#include "replay/history/chain_builder.hpp"
#include "replay/process/location_cache.hpp"
#include "replay/report/branch_tree.hpp"
#include "replay/report/rows.hpp"

namespace lbrsim::replay {

/// One end of a branch: "main a.c:12", or as much of that as is known.
std::string branch_place_text(LocationId location, Locations& locations);

/// `report --branch-history`: for each sampled place, the branches that led to it, with their
/// cycles, predictions and loop counts.
class BranchReport {
 public:
  /// `options` must outlive the report.
  BranchReport(Resolver& resolver, const ReportOptions& options);

  void add(const ResolvedSample& sample);
  /// For a sample that is in no row, but in what percentages are of.
  void add_to_total(const ResolvedSample& sample) { count(sample); }
  void write(OutputFile& output);
  std::vector<std::string> warnings() const { return chains_.warnings(); }

 private:
  struct EventChains {
    EventChains(const ReportOptions& options, const TaskTable& tasks, bool imitates_perf)
        : rows(options, tasks), tree(imitates_perf) {}

    Weight total;
    Rows rows;
    absl::flat_hash_map<std::pair<TaskId, LocationId>, std::size_t> row_numbers;

    BranchTree tree;

    /// With Children, a chain belongs to every row that it passes. So the chains are kept once, and
    /// a row's tree grows only while it is printed.
    bool has_children = false;
    PackedChains links;
    std::vector<std::vector<BranchTree::Chain>> chains_by_row;
  };

  /// Samples on their way to the trees, which grow on a second core.
  struct Batch {
    struct Entry {
      BranchTree* tree;
      std::size_t row;
      BranchTree::Chain chain;
    };

    std::vector<Entry> entries;
    PackedChains links;
  };

  static void grow_trees(Batch& batch);
  EventChains& count(const ResolvedSample& sample);
  std::size_t row_of(TaskId task, LocationId location, EventChains& event);
  void add_with_children(const ResolvedSample& sample, std::size_t own_row, EventChains& event);
  Graph graph_of_row(std::size_t row, EventChains& event);
  Graph graph_of(BranchTree& tree, StackId root, Weight total);

  Resolver* resolver_;
  const ReportOptions* options_;
  TaskTable tasks_;
  ChainBuilder chains_;
  std::map<std::uint32_t, EventChains> events_;
  LocationCache<std::string> texts_;
  BackgroundWorker<Batch> worker_{grow_trees};
};

}  // namespace lbrsim::replay

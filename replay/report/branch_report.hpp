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
  void write(OutputFile& output);
  std::vector<std::string> warnings() const { return chains_.warnings(); }

 private:
  struct EventChains {
    EventChains(const ReportOptions& options, const TaskTable& tasks, bool imitates_perf)
        : rows(options, tasks), tree(imitates_perf) {}

    std::string name;
    Weight total;
    Rows rows;
    absl::flat_hash_map<std::pair<TaskId, LocationId>, std::size_t> row_numbers;

    BranchTree tree;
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
  std::size_t row_of(const ResolvedSample& sample, EventChains& event);
  Graph graph_of(StackId root, EventChains& event);

  Resolver* resolver_;
  const ReportOptions* options_;
  TaskTable tasks_;
  ChainBuilder chains_;
  std::map<std::uint32_t, EventChains> events_;
  LocationCache<std::string> texts_;
  BackgroundWorker<Batch> worker_{grow_trees};
};

}  // namespace lbrsim::replay

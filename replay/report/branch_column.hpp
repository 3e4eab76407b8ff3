#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "replay/report/branch_view.hpp"

namespace lbrsim::replay {

/// The values that one key of the branch view takes, each named once and numbered.
class BranchColumn {
 public:
  /// When the resolver imitates perf, `tasks` must keep ids.
  BranchColumn(BranchKey key, const TaskTable& tasks, Resolver& resolver)
      : key_(key),
        tasks_(&tasks),
        resolver_(&resolver),
        imitates_perf_(resolver.options().imitate_perf) {}

  std::uint32_t number_of(const BranchView::Group& group);

  std::string_view title() const;
  const std::string& text(std::uint32_t number) const { return cells_[number].text; }
  /// For each number, its place in the order of rows that weigh the same. Values that have one
  /// place share a row.
  std::vector<std::uint32_t> places() const;
  /// perf makes room for an address where a symbol is missing, but none for its file's name.
  std::size_t perfs_width() const { return std::max(title().size(), perfs_width_); }

 private:
  struct Cell {
    std::string text;
    std::tuple<std::uint64_t, std::string, std::uint64_t> order;
  };

  bool is_of_file() const { return key_ == BranchKey::dso_from || key_ == BranchKey::dso_to; }
  bool is_of_symbol() const {
    return key_ == BranchKey::symbol_from || key_ == BranchKey::symbol_to;
  }
  Cell task_cell(const Task& task);
  Cell flags_cell(const perfdata::Branch& branch) const;
  Cell place_cell(LocationId place, Address address);
  Cell perfs_symbol_cell(LocationId place, Address address) const;

  BranchKey key_;
  const TaskTable* tasks_;
  Resolver* resolver_;
  bool imitates_perf_;
  /// By the part of a group that the key reads.
  absl::flat_hash_map<std::pair<std::uint64_t, Address>, std::uint32_t> numbers_;
  std::vector<Cell> cells_;
  std::size_t perfs_width_ = 0;
};

}  // namespace lbrsim::replay

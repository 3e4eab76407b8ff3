#pragma once

#include <array>
#include <map>
#include <string_view>
#include <vector>

#include "base/files/output_file.hpp"
#include "replay/history/history.hpp"
#include "replay/report/report_options.hpp"

namespace lbrsim::replay {

/// What can tell the rows of the branch view apart.
enum class BranchKey : std::uint8_t {
  comm,
  pid,
  cpu,
  dso_from,
  dso_to,
  symbol_from,
  symbol_to,
  srcline_from,
  srcline_to,
  mispredict,
  in_tx,
  abort,
  cycles,
};

/// perf's names, in the order of `BranchKey`.
inline constexpr std::array<std::string_view, 13> branch_key_names{
    "comm",         "pid",        "cpu",        "dso_from", "dso_to", "symbol_from", "symbol_to",
    "srcline_from", "srcline_to", "mispredict", "in_tx",    "abort",  "cycles"};

/// perf's, and ours if the capture has cycles.
ColumnNames usual_branch_keys();
/// Reads "symbol_from,symbol_to".
std::vector<BranchKey> parse_branch_keys(std::string_view list);
/// Whether the list has a key that only the branch view knows.
bool names_branch_key(std::string_view list);

/// `report -b`: how often each branch is in the samples. Every entry weighs the same.
class BranchView {
 public:
  /// Branches that the keys cannot tell apart, for all that is known before names are looked up.
  struct Group {
    TaskId task{};
    LocationId from{};
    LocationId to{};
    /// Only the bits that a key reads.
    std::uint32_t flags = 0;
    /// perf tells code without a symbol apart by these. They are 0 unless it is imitated.
    Address from_address{};
    Address to_address{};

    bool operator==(const Group&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Group& group) {  // NOLINT(*-identifier-naming)
      return Hash::combine(std::move(hash), group.task, group.from, group.to, group.flags,
                           group.from_address);
    }
  };

  struct EventBranches {
    std::uint64_t samples = 0;
    std::uint64_t branches = 0;
    /// In the order in which they first appeared.
    std::vector<std::pair<Group, std::uint64_t>> groups;
    absl::flat_hash_map<Group, std::uint32_t> numbers;
  };

  /// Without keys, perf's are taken: comm, dso_from, symbol_from, symbol_to, and cycles if the
  /// capture has any.
  BranchView(Resolver& resolver, std::vector<BranchKey> keys);

  void add(const ResolvedSample& sample);
  /// For a sample whose branches are in no row, but in what percentages are of.
  void add_to_total(const ResolvedSample& sample);
  /// Takes the limit and the shape of the table from `options`.
  void write(const ReportOptions& options, OutputFile& output);
  std::vector<std::string> warnings() const;

 private:
  /// An entry that was met lately, and its group. Most are, and then need no lookup.
  struct Recent {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    std::uint64_t context = 0;
    std::uint32_t flags = 0;
    std::uint32_t group = 0;
  };
  static constexpr unsigned recent_bits = 15;

  std::span<const perfdata::Branch> undoubled_branches(const ResolvedSample& sample) const;
  bool is_empty(const perfdata::Branch& branch) const {
    return !imitates_perf_ && branch.from == 0 && branch.to == 0;
  }
  std::uint64_t context_of(const ResolvedSample& sample, TaskId task);
  std::uint32_t group_of(const perfdata::Branch& branch, TaskId task, EventBranches& event);
  bool has_key(BranchKey key) const { return std::ranges::find(keys_, key) != keys_.end(); }

  Resolver* resolver_;
  bool imitates_perf_;
  bool has_default_keys_;
  std::vector<BranchKey> keys_;
  std::uint32_t flag_mask_ = 0;
  TaskTable tasks_;
  std::map<std::uint32_t, EventBranches> events_;
  std::vector<Recent> recent_;
  /// A number for each event, task and process under the present mappings. None is used twice.
  absl::flat_hash_map<std::tuple<std::uint32_t, TaskId, std::uint32_t>, std::uint64_t> contexts_;
  std::uint64_t context_count_ = 0;
  std::uint64_t mappings_version_ = 0;
  /// All that any entry had.
  std::uint64_t seen_flags_ = 0;
  HistoryOddities oddities_;
};

}  // namespace lbrsim::replay

#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "sim/case/truth.hpp"
#include "sim/cpu/lbr.hpp"

namespace lbrsim::sim {

/// The machine's own account of its newest taken branches and of the loops that they belong to:
/// the truth that branch history is scored against.
class BranchLog {
 public:
  /// `depth` is the most that `history` is asked for.
  explicit BranchLog(unsigned depth) : entries_(std::bit_ceil(depth)) {}

  /// The number that the next branch will have.
  std::uint64_t count() const { return count_; }

  void add(const TakenBranch& branch);
  /// Says that the newest branch went back to the top of a loop that began with `first_branch`.
  void mark_back_edge(std::uint64_t first_branch);
  /// Says that the loop with that back edge has ended.
  void mark_loop_end(Address back_edge, std::uint64_t first_branch);
  /// Forgets what came before a context switch.
  void restart(std::uint64_t clock);

  /// The newest `depth` branches. Its loops are the innermost ones that ran at least twice there,
  /// along the same path each time.
  TrueHistory history(unsigned depth) const;

 private:
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  struct Entry {
    TrueBranch branch;
    std::uint64_t loop_start = none;  // set on a back edge
    std::uint64_t loop_end = none;    // set on a loop's last back edge
  };

  Entry& at(std::uint64_t number) { return entries_[number & (entries_.size() - 1)]; }
  const Entry& at(std::uint64_t number) const { return entries_[number & (entries_.size() - 1)]; }
  std::uint64_t oldest(std::uint64_t depth) const;
  void add_loop(std::uint64_t last_back_edge, std::uint64_t oldest, TrueHistory& history) const;

  std::vector<Entry> entries_;
  std::uint64_t count_ = 0;
  std::uint64_t restarted_at_ = 0;
  std::uint64_t last_clock_ = 0;
};

}  // namespace lbrsim::sim

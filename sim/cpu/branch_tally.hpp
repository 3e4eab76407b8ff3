#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/cpu/lbr.hpp"

// What a source notes of every taken branch, beside the ring. The Valgrind tool uses these too, so
// they need no library.

namespace lbrsim::sim {

/// Where a thread's last taken branch has put it. It is reset when anything else moves the thread,
/// such as a signal.
struct Arrival {
  Address at{};
  bool by_return = false;

  bool operator==(const Arrival&) const = default;
};

/// How often a thread ran straight from `arrival` to a branch, and took it.
struct TalliedBranch {
  Arrival arrival;
  Address from{};
  Address to{};
  BranchType type = BranchType::unknown;
  std::uint64_t count = 0;
};

/// Counts the taken branches of one address space.
class BranchTally {
 public:
  /// Moves `arrival` on to the branch's target.
  void add(Arrival& arrival, const TakenBranch& branch) {
    TalliedBranch& slot = slot_for(arrival, branch.from, branch.to);
    if (slot.count++ == 0) {
      slot = {arrival, branch.from, branch.to, branch.type, 1};
      if (2 * ++used_ > slots_.size()) grow();
    }
    arrival = {branch.to, branch.type == BranchType::ret};
  }

  /// Hands over the counts so far, and starts again from none.
  std::vector<TalliedBranch> take() {
    std::vector<TalliedBranch> taken = std::exchange(*this, {}).slots_;
    std::erase_if(taken, [](const TalliedBranch& slot) { return slot.count == 0; });
    return taken;
  }

 private:
  TalliedBranch& slot_for(const Arrival& arrival, Address from, Address to) {
    constexpr std::uint64_t mixer = 0x9e37'79b9'7f4a'7c15;
    const std::uint64_t hash = ((raw(arrival.at) * mixer + raw(from)) * mixer + raw(to)) * mixer;
    for (std::uint64_t position = hash >> 32U;; ++position) {
      TalliedBranch& slot = slots_[position & (slots_.size() - 1)];
      if (slot.count == 0 || (slot.from == from && slot.to == to && slot.arrival == arrival))
        return slot;
    }
  }

  [[gnu::noinline]] void grow() {
    for (const TalliedBranch& old :
         std::exchange(slots_, std::vector<TalliedBranch>(2 * slots_.size()))) {
      if (old.count > 0) slot_for(old.arrival, old.from, old.to) = old;
    }
  }

  /// Open addressing. A power of two long, and at most half full.
  std::vector<TalliedBranch> slots_ = std::vector<TalliedBranch>(64);
  std::size_t used_ = 0;
};

/// A thread's newest taken branches with their types, from which its true loops are found.
class RecentBranches {
 public:
  explicit RecentBranches(unsigned depth) : depth_(depth) {}

  void add(const TakenBranch& branch) {
    constexpr std::size_t spare_depths = 8;
    if (branches_.size() == spare_depths * depth_)
      branches_.erase(branches_.begin(), branches_.end() - depth_);
    branches_.push_back(branch);
  }
  void clear() { branches_.clear(); }

  /// Oldest first.
  std::span<const TakenBranch> newest() const {
    return std::span(branches_).last(std::min<std::size_t>(branches_.size(), depth_));
  }

 private:
  unsigned depth_;
  std::vector<TakenBranch> branches_;
};

}  // namespace lbrsim::sim

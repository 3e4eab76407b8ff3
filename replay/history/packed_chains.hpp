#pragma once

#include "base/containers/large_vector.hpp"
#include "replay/history/chain_builder.hpp"

namespace lbrsim::replay {

/// Links of branch history, one after another, small and without pointers.
class PackedChains {
 public:
  std::size_t size() const { return links_.size(); }

  void clear() {
    links_.clear();
    merged_counts_.clear();
  }

  void append(const ChainLink& link) {
    Packed& packed = links_.emplace_back();
    packed.address = link.frame.address;
    packed.location = link.frame.location;
    packed.role = link.role;
    if (link.entry == nullptr) return;
    const auto& [branch, position, counts] = *link.entry;
    packed.other_end = link.role == ChainRole::target ? branch.from : branch.to;
    packed.flags = branch.flags;
    if (counts == counts_of(branch)) return;
    if (merged_counts_.empty() || merged_counts_.back() != counts) merged_counts_.push_back(counts);
    packed.counts = static_cast<std::uint32_t>(merged_counts_.size());
  }

  /// The link's entry, if it has one, is put in `entry`.
  ChainLink at(std::size_t number, HistoryEntry& entry) const {
    const Packed& packed = links_[number];
    if (packed.role == ChainRole::frame) return {{packed.address, packed.location}};
    entry.branch = {raw(packed.address), packed.other_end, packed.flags};
    if (packed.role == ChainRole::target) std::swap(entry.branch.from, entry.branch.to);
    entry.counts = packed.counts == 0 ? counts_of(entry.branch) : merged_counts_[packed.counts - 1];
    return {{packed.address, packed.location}, packed.role, &entry};
  }

 private:
  struct Packed {
    Address address{};
    // Of a branch.
    std::uint64_t other_end = 0;
    std::uint64_t flags = 0;
    LocationId location{};
    /// 1 + index into `merged_counts_`, if the flags alone do not give its counts.
    std::uint32_t counts = 0;
    ChainRole role = ChainRole::frame;
  };

  LargeVector<Packed> links_;
  LargeVector<BranchCounts> merged_counts_;
};

}  // namespace lbrsim::replay

#pragma once

#include <absl/container/flat_hash_map.h>

#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

/// Where among the previous sample's entries perf looks for the oldest of this one's `entry_count`.
/// It does not reduce the slot modulo the depth, and so misses some matches.
constexpr std::uint64_t position_in_previous(std::uint64_t entry_count, std::uint64_t hw_index,
                                             unsigned depth, std::uint64_t previous_hw_index) {
  const std::uint64_t oldest_slot = depth - entry_count + hw_index + 1;
  return previous_hw_index - oldest_slot + (previous_hw_index > oldest_slot ? 0 : depth);
}

/// The rule of `perf --stitch-lbr`: if a sample's oldest entry was in the same slot in the thread's
/// previous sample, then what lay outside it there lies outside it here.
class PerfStitcher : public Stitcher {
 public:
  void stitch(const RingSample& sample, CallStack& stack) override;
  void forget(ThreadSerial thread) override {
    threads_.erase(thread);
    last_ = nullptr;
  }
  std::vector<std::string> obstacles() const override;

 private:
  struct Previous {
    std::vector<perfdata::Branch> entries;
    std::vector<Frame> calls;  // one for each entry
    std::uint64_t hw_index = 0;
    std::vector<Frame> carried;  // outermost first
  };

  absl::flat_hash_map<ThreadSerial, Previous> threads_;
  /// Most samples are of the same thread as the one before.
  std::pair<const ThreadSerial, Previous>* last_ = nullptr;
  bool lacks_index_ = false;
  bool lacks_depth_ = false;
  bool saw_partial_ring_ = false;
  bool saw_moving_index_ = false;
};

}  // namespace lbrsim::replay

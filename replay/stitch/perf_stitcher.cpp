#include "replay/stitch/perf_stitcher.hpp"

#include "replay/process/threads.hpp"

namespace lbrsim::replay {

/// The position that the oldest of `entries` has in the previous sample, if it is still there.
std::optional<std::size_t> PerfStitcher::find_oldest_entry(
    std::span<const perfdata::Branch> entries, std::uint64_t hw_index, unsigned depth,
    const Previous& previous) {
  if (entries.empty()) return std::nullopt;
  const std::uint64_t position =
      position_in_previous(entries.size(), hw_index, depth, previous.hw_index);
  if (position >= previous.entries.size() || previous.entries[position] != entries.back()) {
    return std::nullopt;
  }
  return position;
}

void PerfStitcher::stitch(const RingSample& sample, CallStack& stack) {
  lacks_index_ = lacks_index_ || !sample.hw_index;
  lacks_depth_ = lacks_depth_ || !sample.ring_depth;
  if (!sample.hw_index || !sample.ring_depth) return;
  saw_partial_ring_ = saw_partial_ring_ || sample.entries.size() % *sample.ring_depth != 0;
  saw_moving_index_ =
      saw_moving_index_ || (*sample.hw_index != 0 && *sample.hw_index != perfdata::no_hw_index);

  Previous& previous = threads_[sample.thread.serial];
  if (const auto position =
          find_oldest_entry(sample.entries, *sample.hw_index, *sample.ring_depth, previous)) {
    for (std::size_t older = previous.calls.size() - 1; older > *position; --older) {
      previous.carried.push_back(previous.calls[older]);
      previous.carried.back().origin = Origin::stitched;
    }
  } else {
    previous.carried.clear();
  }
  previous.entries.assign(sample.entries.begin(), sample.entries.end());
  previous.calls.assign(stack.calls().begin(), stack.calls().end());
  previous.hw_index = *sample.hw_index;
  stack.frames.insert(stack.frames.end(), previous.carried.rbegin(), previous.carried.rend());
}

std::vector<std::string> PerfStitcher::obstacles() const {
  std::vector<std::string> reasons;
  if (lacks_index_) {
    reasons.emplace_back(
        "the capture has no hw_idx, which perf's rule needs; Linux records it from 5.7 on");
  }
  if (lacks_depth_) {
    reasons.emplace_back(
        "the capture does not give the LBR's depth; pass --lbr-depth 32 (16 before Skylake)");
  }
  if (saw_partial_ring_ && !saw_moving_index_) {
    reasons.emplace_back(
        "hw_idx never changes, as on Architectural LBR, so perf's rule finds next to no match");
  }
  return reasons;
}

}  // namespace lbrsim::replay

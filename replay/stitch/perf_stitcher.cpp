#include "replay/stitch/perf_stitcher.hpp"

#include "replay/process/threads.hpp"

namespace lbrsim::replay {

void PerfStitcher::stitch(const RingSample& sample, CallStack& stack) {
  if (!sample.hw_index || !sample.ring_depth) {
    lacks_index_ = lacks_index_ || !sample.hw_index;
    lacks_depth_ = lacks_depth_ || !sample.ring_depth;
    return;
  }
  if (!saw_moving_index_) {
    saw_partial_ring_ = saw_partial_ring_ || sample.entries.size() % *sample.ring_depth != 0;
    saw_moving_index_ = *sample.hw_index != 0 && *sample.hw_index != perfdata::no_hw_index;
  }

  if (last_ == nullptr || last_->first != sample.thread.serial)
    last_ = &*threads_.try_emplace(sample.thread.serial).first;
  Previous& previous = last_->second;
  const std::span entries = sample.entries;
  const std::uint64_t position =
      position_in_previous(entries.size(), *sample.hw_index, *sample.ring_depth, previous.hw_index);
  std::vector<Frame>& carried = previous.carried;
  if (!entries.empty() && position < previous.entries.size() &&
      previous.entries[position] == entries.back()) {
    const std::span lost = std::span(previous.calls).subspan(position + 1);
    const auto added = carried.insert(carried.end(), lost.rbegin(), lost.rend());
    for (Frame& frame : std::span(added, carried.end())) frame.origin = Origin::stitched;
  } else {
    carried.clear();
  }
  previous.entries.assign(entries.begin(), entries.end());
  previous.calls.assign(stack.calls().begin(), stack.calls().end());
  previous.hw_index = *sample.hw_index;
  stack.frames.insert(stack.frames.end(), carried.rbegin(), carried.rend());
}

std::vector<std::string> PerfStitcher::obstacles() const {
  std::vector<std::string> reasons;
  if (lacks_index_) {
    reasons.emplace_back(
        "the samples have no hw_idx, which perf's rule needs; Architectural LBR has no slots, and "
        "Linux records those of older CPUs from 5.7 on");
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

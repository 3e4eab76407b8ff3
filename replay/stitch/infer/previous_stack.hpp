#pragma once

#include <algorithm>
#include <vector>

#include "replay/process/frame.hpp"

namespace lbrsim::replay {

/// The calls that a thread's last sample was sure of. If this sample's oldest call is among them,
/// at the same position, then those outside it have probably not returned.
class PreviousStack {
 public:
  void start_next() {
    std::swap(previous_, next_);
    next_.clear();
    is_closed_ = false;
  }
  void add(std::uint64_t key, LocationId site) {
    if (!is_closed_) next_.emplace_back(key, site);
  }
  /// What is added from here on is not sure enough to be kept.
  void close() { is_closed_ = true; }

  void find_outermost(bool may_match) {
    const auto found =
        next_.empty() || !may_match ? previous_.end() : std::ranges::find(previous_, next_.back());
    cursor_ = static_cast<std::size_t>(found - previous_.begin());
  }
  /// Steps outwards, for as long as the two stacks agree.
  bool continues_with(LocationId site) {
    ++cursor_;
    if (cursor_ < previous_.size() && previous_[cursor_].second == site) return true;
    cursor_ = previous_.size();
    return false;
  }

 private:
  std::vector<std::pair<std::uint64_t, LocationId>> previous_;  // innermost first
  std::vector<std::pair<std::uint64_t, LocationId>> next_;
  std::size_t cursor_ = 0;
  bool is_closed_ = false;
};

}  // namespace lbrsim::replay

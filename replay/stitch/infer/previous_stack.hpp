#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "replay/process/frame.hpp"

namespace lbrsim::replay {

/// The calls that a thread's last sample was sure of. If this sample's oldest call is among them,
/// at the same position, then those outside it have probably not returned.
class PreviousStack {
 public:
  struct Call {
    /// Of the site and its position.
    std::uint64_t key = 0;
    Address address{};
    LocationId site{};
    /// The chance that it is wrong, if those inside it are right.
    float doubt = 0;
  };

  void start_next() {
    std::swap(previous_, next_);
    next_.clear();
    is_closed_ = false;
  }
  void add(const Call& call) {
    if (!is_closed_) next_.push_back(call);
  }
  /// What is added from here on is not sure enough to be kept.
  void close() { is_closed_ = true; }

  void find_outermost(bool may_match) {
    const auto found = next_.empty() || !may_match
                           ? previous_.end()
                           : std::ranges::find(previous_, next_.back().key, &Call::key);
    cursor_ = static_cast<std::size_t>(found - previous_.begin());
  }
  /// The calls further out. There are none once the two stacks have disagreed.
  std::span<const Call> rest() const {
    return std::span(previous_).subspan(std::min(cursor_ + 1, previous_.size()));
  }
  /// Whether the last call that agreed was at this address. An exec may have moved the code.
  bool is_at(Address address) const {
    return cursor_ < previous_.size() && previous_[cursor_].address == address;
  }
  /// Steps outwards, for as long as the two stacks agree.
  bool continues_with(LocationId site) {
    const bool agrees = !rest().empty() && rest().front().site == site;
    cursor_ = agrees ? cursor_ + 1 : previous_.size();
    return agrees;
  }
  /// Steps outwards over that many of `rest`, and keeps them for the next sample.
  void keep(std::size_t count) {
    const auto kept = rest().first(count);
    if (!is_closed_) next_.insert(next_.end(), kept.begin(), kept.end());
    cursor_ += count;
  }

 private:
  std::vector<Call> previous_;  // innermost first
  std::vector<Call> next_;
  std::size_t cursor_ = 0;
  bool is_closed_ = false;
};

}  // namespace lbrsim::replay

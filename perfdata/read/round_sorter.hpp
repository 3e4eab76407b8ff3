#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace lbrsim::perfdata {

/// Puts records into time order without holding the whole file.
///
/// perf empties each CPU's buffer in turn and then writes a round marker, so a file is only
/// roughly sorted. Whatever a later round holds arose after the previous round began:
///
///     round 1 | round 2 | round 3        nothing in round 3 is older than
///     1 5 3 4 | 2 6 8 7 | 6 9 8          the newest of round 1
///
/// The end of a round therefore releases everything up to the newest time of the round before.
/// Equal times keep their file order.
template <typename Item>
class RoundSorter {
 public:
  /// Call only when `pop` has nothing to give.
  void push(std::uint64_t time, Item item) {
    if (time < released_until_) ++late_count_;
    in_order_ = in_order_ && time >= newest_;
    newest_ = std::max(newest_, time);
    entries_.push_back({time, std::move(item)});
  }

  void end_round() {
    if (entries_.empty()) return;
    const std::uint64_t newest = newest_;
    release_until(limit_);
    limit_ = newest;
  }

  void release_all() { release_until(newest_); }

  /// For a file without rounds that does not fit in memory.
  void release_older_half() {
    sort();
    if (!entries_.empty()) release_until(entries_[entries_.size() / 2].time);
  }

  /// The next released item, valid until the next call; null when none is left.
  Item* pop() {
    if (next_ < released_) return &entries_[next_++].item;
    if (released_ > 0) {
      entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(released_));
      next_ = released_ = 0;
      if (entries_.empty()) newest_ = 0;
    }
    return nullptr;
  }

  /// Items that came after later ones had been released.
  std::uint64_t late_count() const { return late_count_; }

 private:
  struct Entry {
    std::uint64_t time;
    Item item;
  };

  void sort() {
    if (!in_order_) std::ranges::stable_sort(entries_, {}, &Entry::time);
    in_order_ = true;
  }

  void release_until(std::uint64_t time) {
    sort();
    const auto end = std::ranges::upper_bound(entries_, time, {}, &Entry::time);
    released_ = static_cast<std::size_t>(end - entries_.begin());
    if (released_ > 0) released_until_ = entries_[released_ - 1].time;
  }

  std::vector<Entry> entries_;
  std::size_t next_ = 0;
  std::size_t released_ = 0;
  bool in_order_ = true;
  std::uint64_t newest_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t released_until_ = 0;
  std::uint64_t late_count_ = 0;
};

}  // namespace lbrsim::perfdata

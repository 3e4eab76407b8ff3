#include "replay/live/feed.hpp"

#include <utility>

namespace lbrsim::replay {
namespace {

/// Sleeping before each of thousands of samples a second would cost more than they do.
constexpr std::chrono::milliseconds shortest_sleep{10};

}  // namespace

void Feed::append(FeedItem item, std::size_t room_bytes, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return is_closed_ || bytes_ < room_bytes; });
  if (is_closed_) throw Closed{};
  const auto* record = std::get_if<FeedRecord>(&item);
  bytes_ += record != nullptr ? record->bytes() : sizeof(item);
  const bool is_urgent = record == nullptr || bytes_ >= capacity_bytes_ / 4;
  items_.push_back(std::move(item));
  if (is_urgent && !std::exchange(is_urgent_, true)) changed_.notify_all();
}

void Feed::put(FeedItem item) {
  std::unique_lock lock(mutex_);
  append(std::move(item), capacity_bytes_, lock);
}

void Feed::offer(FeedItem item) {
  std::unique_lock lock(mutex_);
  const auto* record = std::get_if<FeedRecord>(&item);
  const bool is_sample = record != nullptr && record->record.as<perfdata::Sample>() != nullptr;
  if (is_sample && bytes_ >= capacity_bytes_ && !is_closed_) {
    ++dropped_samples_;
  } else {
    append(std::move(item), 2 * capacity_bytes_, lock);
  }
}

void Feed::advance_to(Duration elapsed) {
  if (elapsed < frame_end_) {
    const std::lock_guard lock(mutex_);
    if (is_closed_) throw Closed{};
    return;
  }
  frame_end_ = elapsed - elapsed % frame_length_ + frame_length_;
  offer(FrameEnd{});
}

void Feed::wait_until(Duration elapsed) {
  std::unique_lock lock(mutex_);
  if (origin_ + elapsed > Clock::now() + shortest_sleep)
    changed_.wait_until(lock, origin_ + elapsed, [&] { return is_closed_; });
  const bool was_paused = is_paused_;
  changed_.wait(lock, [&] { return is_closed_ || !is_paused_; });
  if (is_closed_) throw Closed{};
  // A source that was held up does not rush to make up for it.
  const Clock::time_point now = Clock::now();
  if (was_paused || now > origin_ + elapsed + frame_length_) origin_ = now - elapsed;
}

std::deque<FeedItem> Feed::take(Duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return is_urgent_; });
  is_urgent_ = false;
  bytes_ = 0;
  changed_.notify_all();
  return std::exchange(items_, {});
}

std::uint64_t Feed::dropped_samples() const {
  const std::lock_guard lock(mutex_);
  return dropped_samples_;
}

void Feed::pause(bool is_paused) {
  const std::lock_guard lock(mutex_);
  is_paused_ = is_paused;
  changed_.notify_all();
}

void Feed::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

}  // namespace lbrsim::replay

#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "perfdata/format/metadata.hpp"
#include "perfdata/live/owned_record.hpp"

namespace lbrsim::replay {

/// A source's first item.
struct FeedStart {
  perfdata::Metadata metadata;
  /// As in "process 12".
  std::string title;
  /// Where a case's binaries would be.
  std::string folder;
};

struct FeedRecord {
  perfdata::OwnedRecord record;
  /// What the source has to say of a sample to the session's watcher. The resolver never sees it.
  std::vector<std::byte> attachment;

  std::size_t bytes() const { return sizeof(*this) + record.heap_bytes() + attachment.size(); }
};

struct FeedWarning {
  std::string text;
};

struct FrameEnd {};

/// The last item.
struct FeedEnd {
  std::exception_ptr error;
};

using FeedItem = std::variant<FeedRecord, std::unique_ptr<FeedStart>, perfdata::BuildIdEntry,
                              FeedWarning, FrameEnd, FeedEnd>;

/// Carries items from a source's thread to the view's, in bounded memory, and cuts them into
/// frames.
class Feed {
 public:
  using Duration = std::chrono::nanoseconds;
  /// Thrown through a source once nobody listens.
  struct Closed {};

  explicit Feed(Duration frame_length, std::size_t capacity_bytes = 8U << 20U)
      : frame_length_(frame_length), capacity_bytes_(capacity_bytes), frame_end_(frame_length) {}

  Duration frame_length() const { return frame_length_; }

  // For the source. Each of these throws Closed.

  /// Waits for room.
  void put(FeedItem item);
  /// For a source that cannot wait: a sample that finds no room is dropped and counted. Other
  /// records have room of their own, since every later sample may depend on them.
  void offer(FeedItem item);
  /// Ends the frame if the source's own time has passed its end.
  void advance_to(Duration elapsed);
  /// Waits until `elapsed` has passed in real time, pauses left out.
  void wait_until(Duration elapsed);

  // For the view.

  /// All that has arrived. Waits at most `limit` for a frame to end or the room to run out.
  std::deque<FeedItem> take(Duration limit);
  std::uint64_t dropped_samples() const;
  void pause(bool is_paused);
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  void append(FeedItem item, std::size_t room_bytes, std::unique_lock<std::mutex>& lock);

  const Duration frame_length_;
  const std::size_t capacity_bytes_;
  // The source's own.
  Duration frame_end_;
  Clock::time_point origin_ = Clock::now();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<FeedItem> items_;
  std::size_t bytes_ = 0;
  std::uint64_t dropped_samples_ = 0;
  bool is_urgent_ = false;
  bool is_paused_ = false;
  bool is_closed_ = false;
};

}  // namespace lbrsim::replay

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "perfdata/read/record_decoder.hpp"

namespace lbrsim::perfdata {

/// Gives samples the user frames that the kernel put off (`--call-graph fp,defer`).
///
/// Such a callchain ends with a cookie. The kernel walks the stack when the thread returns to user
/// space, and reports it in a record with that cookie. As in perf, the sample waits for that record
/// while other threads go on. It goes without user frames once the record cannot come any more, or
/// if it is the oldest and too much is waiting.
class DeferredCallchains {
 public:
  /// A sample as it would have been stored with its whole callchain.
  struct Whole {
    std::vector<std::byte> bytes;
    Stamp stamp;
  };

  static constexpr std::size_t max_held_bytes = 64U << 20U;

  /// Takes each record in time order. Returns true if it is used up. Otherwise what `pop` gives
  /// comes before it.
  bool take(const Record& record, const RawRecord& raw);
  void give_up_all();
  bool has_ready() const { return !ready_.empty(); }
  Whole pop();

  std::uint64_t given_up_count() const { return given_up_count_; }

 private:
  using Frames = std::shared_ptr<const std::vector<std::uint64_t>>;

  struct Waiting {
    Whole sample;
    std::size_t count_position = 0;   // of its callchain's length
    std::size_t marker_position = 0;  // of the marker before its cookie
    Frames frames;                    // null unless they have come
  };
  /// One thread's stay in the kernel, during which its user stack stands still.
  struct Stay {
    std::uint64_t cookie = 0;
    std::uint32_t tid = no_id;
    std::vector<Waiting> samples;
    /// Kept, since more samples can come before the thread is back in user space.
    Frames frames;
    std::size_t held_bytes = 0;
  };
  using Stays = std::map<std::uint64_t, Stay>;  // oldest first

  Stay& stay_of(std::uint32_t tid, std::uint64_t cookie);
  void hold(const Sample& sample, Bytes stored);
  void take_frames(std::uint32_t tid, ByteReader body);
  void release(Stay& stay);
  void end_stay(Stays::iterator stay);
  void end_stay_of(std::uint32_t tid);
  void count_held(Stay& stay, std::size_t bytes);

  Stays stays_;
  std::unordered_map<std::uint32_t, Stays::iterator> by_thread_;
  std::deque<Waiting> ready_;
  std::uint64_t stay_count_ = 0;
  std::size_t held_bytes_ = 0;
  std::uint64_t given_up_count_ = 0;
};

}  // namespace lbrsim::perfdata

#pragma once

#include <optional>
#include <thread>

#include "replay/capture/group_counters.hpp"
#include "replay/capture/replay.hpp"
#include "replay/live/live_profile.hpp"
#include "replay/live/live_resolver.hpp"
#include "replay/live/source/sources.hpp"

namespace lbrsim::replay {

struct SessionSettings {
  ResolverOptions resolver;
  Feed::Duration frame_length = std::chrono::seconds(1);
  double decay = LiveProfileSettings().decay;
  /// The event to show; the first that is sampled if empty.
  std::string event;
  SampleFilter filter;
  bool keeps_chains = true;
  /// A source without these is refused.
  bool needs_lbr_call_stacks = false;
  bool needs_plain_branches = false;
  CodeFilter code_filter;
  RowKeys row_keys;
};

/// The state of a session. Every text but the warnings is printable.
struct LiveFrame {
  std::string title;
  std::string event;
  /// Empty without LBR call stacks.
  std::string stitcher;
  bool has_ended = false;
  // Since the start. The kernel loses samples before they reach us; we drop them if we fall behind.
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::uint64_t dropped = 0;
  ProfileState profile;
  std::vector<std::string> warnings;
};

/// Is shown each sample that a session counts, once it is resolved.
class SampleWatcher {
 public:
  virtual ~SampleWatcher() = default;

  virtual void add(const ResolvedSample& sample, Bytes attachment) = 0;
  /// Whenever the profile fades.
  virtual void fade(double kept_share) = 0;
};

/// Runs a source on a thread of its own, and sums its samples on the caller's.
class LiveSession {
 public:
  enum class Outcome : std::uint8_t { idle, busy, frame_ended, source_ended };

  /// A `watcher` must outlive it.
  LiveSession(std::unique_ptr<LiveSource> source, SessionSettings settings,
              SampleWatcher* watcher = nullptr);
  LiveSession(const LiveSession&) = delete;
  LiveSession& operator=(const LiveSession&) = delete;
  ~LiveSession();

  /// Works for a moment, after waiting at most `wait` for something to do. Throws what the source
  /// has thrown.
  Outcome work(std::chrono::milliseconds wait);
  bool has_started() const { return running_ != nullptr; }
  std::uint64_t sample_count() const { return sample_count_; }
  Feed::Duration frame_length() const { return settings_.frame_length; }
  /// These two need a session that has started.
  LiveFrame frame();
  std::vector<std::string> warnings();
  /// Holds a file or a scenario. A machine or a pipe goes on.
  void pause(bool is_paused) { feed_->pause(is_paused); }

 private:
  /// What needs the source's metadata.
  struct Running {
    Running(FeedStart first_item, const SessionSettings& settings);

    FeedStart start;
    LiveResolver resolver;
    GroupCounters group_counters;
    LiveProfile profile;
  };

  Outcome take(FeedItem& item);
  void start(FeedStart first_item);
  void consume(const FeedRecord& item);
  void count(const ResolvedSample& sample, Bytes attachment);
  void fade_if_due();

  SessionSettings settings_;
  SampleWatcher* watcher_;
  // Shared with a thread that may have to be left behind.
  std::shared_ptr<LiveSource> source_;
  std::shared_ptr<Feed> feed_;
  std::thread thread_;

  std::deque<FeedItem> waiting_;
  std::unique_ptr<Running> running_;
  std::optional<std::uint32_t> event_;
  std::vector<std::string> source_warnings_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t other_event_count_ = 0;
  std::uint64_t lost_count_ = 0;
  /// A frame fades only when the next begins, so that the last stays whole.
  bool is_fade_due_ = false;
  bool has_ended_ = false;
};

}  // namespace lbrsim::replay

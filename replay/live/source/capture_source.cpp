#include <algorithm>
#include <filesystem>

#include "perfdata/read/reader.hpp"
#include "replay/live/source/sources.hpp"

namespace lbrsim::replay {
namespace {

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path == "-" ? "/dev/stdin" : path, ignored);
}

class CaptureSource : public LiveSource {
 public:
  // Holding up a pipe would make its writer lose samples.
  CaptureSource(std::string path, bool is_paced)
      : path_(std::move(path)), is_stream_(is_stream(path_)), is_paced_(is_paced && !is_stream_) {}

  bool may_hang() const override { return is_stream_; }

  void run(Feed& feed) override {
    perfdata::Reader reader{perfdata::Source(path_)};
    const std::string folder = std::filesystem::path(reader.name()).parent_path();
    feed.put(std::make_unique<FeedStart>(
        FeedStart{reader.metadata(), reader.name(), folder.empty() ? "." : folder}));
    const auto& build_ids = reader.metadata().build_ids;
    std::size_t known_ids = build_ids.size();
    while (const perfdata::Record* record = reader.next()) {
      for (; known_ids < build_ids.size(); ++known_ids) feed.put(build_ids[known_ids]);
      if (const auto* sample = std::get_if<perfdata::Sample>(record)) keep_time(*sample, feed);
      feed.put(FeedRecord{perfdata::OwnedRecord(*record)});
    }
    for (std::string& warning : reader.warnings()) feed.put(FeedWarning{std::move(warning)});
  }

 private:
  /// A silence is cut to the length of one frame.
  void keep_time(const perfdata::Sample& sample, Feed& feed) {
    const auto longest_gap = static_cast<std::uint64_t>(feed.frame_length().count());
    if (latest_time_ != 0 && sample.time > latest_time_)
      elapsed_ += Feed::Duration(std::min(sample.time - latest_time_, longest_gap));
    latest_time_ = std::max(latest_time_, sample.time);
    if (is_paced_) feed.wait_until(elapsed_);
    feed.advance_to(elapsed_);
  }

  std::string path_;
  bool is_stream_;
  bool is_paced_;
  std::uint64_t latest_time_ = 0;
  Feed::Duration elapsed_{};
};

}  // namespace

std::unique_ptr<LiveSource> capture_source(std::string path, bool is_paced) {
  return std::make_unique<CaptureSource>(std::move(path), is_paced);
}

}  // namespace lbrsim::replay

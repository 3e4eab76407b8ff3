#include "validators/live/scenario_source.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/files/folder.hpp"
#include "perfdata/read/round_sorter.hpp"
#include "sim/case/case_info.hpp"
#include "sim/machine/machine.hpp"

namespace lbrsim::validators {
namespace {

using replay::Feed;
using replay::FeedRecord;
using replay::FeedStart;

/// A round lasts one time slice, which a scenario may make as long as it likes.
constexpr std::size_t most_unsorted_bytes = 32U << 20U;

class ScenarioSource : public replay::LiveSource, private sim::RunObserver {
 public:
  ScenarioSource(sim::Scenario scenario, std::uint64_t samples_per_second, bool is_paced)
      : scenario_(std::move(scenario)),
        samples_per_second_(samples_per_second),
        is_paced_(is_paced) {}

  void run(Feed& feed) override {
    feed_ = &feed;
    // The reports of progress are the chance to stop a program that is seldom sampled.
    sim::simulate(
        scenario_, scratch_ / "case", [&](double /*share*/) { feed.advance_to(elapsed()); }, this);
    sorter_.release_all();
    pass_on();
  }

 private:
  void begin(const perfdata::Metadata& metadata, const std::string& folder) override {
    // The view may still need the binaries when the run is over.
    std::filesystem::copy(folder + "/" + sim::case_file::binaries,
                          scratch_ / sim::case_file::binaries,
                          std::filesystem::copy_options::recursive);
    feed_->put(std::make_unique<FeedStart>(FeedStart{
        .metadata = metadata,
        .title = fmt::format("{} on a model of {}", scenario_.name(), scenario_.cpu->name),
        .folder = scratch_.path()}));
  }

  void take(const perfdata::Record& record, std::span<const Address> true_calls) override {
    const Bytes truth = std::as_bytes(true_calls);
    FeedRecord item{perfdata::OwnedRecord(record), {truth.begin(), truth.end()}};
    const std::uint64_t time = item.record.stamp().time;
    unsorted_bytes_ += item.bytes();
    sorter_.push(time, std::move(item));
    if (unsorted_bytes_ < most_unsorted_bytes) return;
    sorter_.release_older_half();
    pass_on();
  }

  void end_round() override {
    sorter_.end_round();
    pass_on();
  }

  Feed::Duration elapsed() const {
    return Feed::Duration(sample_count_ * std::nano::den / samples_per_second_);
  }

  void pass_on() {
    while (FeedRecord* item = sorter_.pop()) {
      unsorted_bytes_ -= item->bytes();
      const bool is_sample = item->record.as<perfdata::Sample>() != nullptr;
      if (is_paced_) feed_->wait_until(elapsed());
      is_paced_ ? feed_->offer(std::move(*item)) : feed_->put(std::move(*item));
      if (is_sample) ++sample_count_;
      feed_->advance_to(elapsed());
    }
  }

  sim::Scenario scenario_;
  std::uint64_t samples_per_second_;
  bool is_paced_;
  TemporaryFolder scratch_;
  Feed* feed_ = nullptr;
  perfdata::RoundSorter<FeedRecord> sorter_;
  std::size_t unsorted_bytes_ = 0;
  std::uint64_t sample_count_ = 0;
};

}  // namespace

std::unique_ptr<replay::LiveSource> scenario_source(const sim::Scenario& scenario,
                                                    std::uint64_t samples_per_second,
                                                    bool is_paced) {
  return std::make_unique<ScenarioSource>(scenario, samples_per_second, is_paced);
}

}  // namespace lbrsim::validators

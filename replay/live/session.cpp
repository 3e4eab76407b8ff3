#include "replay/live/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/text/text.hpp"
#include "perfdata/live/host.hpp"
#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/capture/unshown_data.hpp"

namespace lbrsim::replay {
namespace {

/// Keys are answered in between.
constexpr std::chrono::milliseconds longest_stint{30};

/// Signals are for the view's thread, which owns the terminal. Only a fault is this thread's own.
void leave_signals_to_others() {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) ::sigdelset(&signals, fault);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void run_source(const std::shared_ptr<LiveSource>& source, const std::shared_ptr<Feed>& feed) {
  leave_signals_to_others();
  FeedEnd end;
  try {
    source->run(*feed);
  } catch (...) {
    end.error = std::current_exception();
  }
  try {
    feed->put(std::move(end));
  } catch (const Feed::Closed&) {
    return;  // the view has ended first
  }
}

ResolverOptions options_for(const FeedStart& start, ResolverOptions options) {
  options.search.capture_folder = start.folder;
  return options;
}

Chains chains_for(const perfdata::Metadata& metadata, const SessionSettings& settings) {
  if (!settings.keeps_chains) return Chains::none;
  if (metadata.has_plain_branches()) return Chains::branch_history;
  const bool has_calls = metadata.has_callchains() || metadata.has_lbr_call_stacks();
  return has_calls ? Chains::calls : Chains::none;
}

/// A hybrid CPU has each event once for each kind of core, as in "cpu_atom/cycles/u".
std::string_view without_core_kind(std::string_view event) {
  const std::size_t slash = event.find('/');
  const bool names_kind =
      std::ranges::count(perfdata::hybrid_pmu_names, event.substr(0, slash)) > 0;
  return names_kind ? event.substr(slash + 1) : event;
}

}  // namespace

LiveSession::Running::Running(FeedStart first_item, const SessionSettings& settings)
    : start(std::move(first_item)),
      resolver(start.metadata, options_for(start, settings.resolver)),
      group_counters(start.metadata),
      profile({.chains = chains_for(start.metadata, settings),
               .decay = settings.decay,
               .row_keys = settings.row_keys}) {
  profile.attach(resolver.current());
}

LiveSession::LiveSession(std::unique_ptr<LiveSource> source, SessionSettings settings,
                         SampleWatcher* watcher)
    : settings_(std::move(settings)),
      watcher_(watcher),
      source_(std::move(source)),
      feed_(std::make_shared<Feed>(settings_.frame_length)),
      thread_(run_source, source_, feed_) {}

LiveSession::~LiveSession() {
  feed_->close();
  source_->may_hang() && !has_ended_ ? thread_.detach() : thread_.join();
}

LiveSession::Outcome LiveSession::work(std::chrono::milliseconds wait) {
  if (has_ended_) return Outcome::source_ended;
  if (waiting_.empty()) waiting_ = feed_->take(wait);
  const auto deadline = std::chrono::steady_clock::now() + longest_stint;
  while (!waiting_.empty()) {
    const Outcome outcome = take(waiting_.front());
    waiting_.pop_front();
    if (outcome != Outcome::busy || std::chrono::steady_clock::now() > deadline) return outcome;
  }
  return Outcome::idle;
}

LiveSession::Outcome LiveSession::take(FeedItem& item) {
  if (const auto* record = std::get_if<FeedRecord>(&item)) {
    consume(*record);
  } else if (auto* first_item = std::get_if<std::unique_ptr<FeedStart>>(&item)) {
    start(std::move(**first_item));
    return Outcome::idle;
  } else if (auto* build_id = std::get_if<perfdata::BuildIdEntry>(&item)) {
    running_->start.metadata.build_ids.push_back(std::move(*build_id));
  } else if (auto* warning = std::get_if<FeedWarning>(&item)) {
    source_warnings_.push_back(std::move(warning->text));
  } else if (const auto* end = std::get_if<FeedEnd>(&item)) {
    has_ended_ = true;
    if (end->error) std::rethrow_exception(end->error);
    return Outcome::source_ended;
  } else {
    fade_if_due();
    is_fade_due_ = true;
    return Outcome::frame_ended;
  }
  return Outcome::busy;
}

void LiveSession::start(FeedStart first_item) {
  const perfdata::Metadata& metadata = first_item.metadata;
  require_samples(metadata, first_item.title);
  if (settings_.needs_plain_branches) require_plain_branches(metadata, first_item.title);
  if (settings_.needs_lbr_call_stacks) require_lbr_call_stacks(metadata, first_item.title, "show");
  require_stacks_for(settings_.resolver.stitcher_traits(), metadata, first_item.title);
  if (!settings_.event.empty()) event_ = event_named(settings_.event, metadata);
  std::ranges::move(unshown_data_warnings(metadata), std::back_inserter(source_warnings_));
  running_ = std::make_unique<Running>(std::move(first_item), settings_);
}

void LiveSession::fade_if_due() {
  if (!std::exchange(is_fade_due_, false)) return;
  running_->profile.fade();
  if (watcher_ != nullptr) watcher_->fade(1 - settings_.decay);
}

void LiveSession::consume(const FeedRecord& item) {
  if (const auto* lost = item.record.as<perfdata::Lost>()) {
    lost_count_ += lost->count;
    return;
  }
  LiveResolver& resolver = running_->resolver;
  const std::uint64_t renewals = resolver.renewals();
  const ResolvedSample* sample = resolver.consume(*item.record);
  if (resolver.renewals() != renewals) {
    running_->profile.attach(resolver.current());
    settings_.code_filter.forget_locations();
  }
  if (sample == nullptr) return;
  if (!running_->group_counters.split(*sample)) count(*sample, item.attachment);
  while (const ResolvedSample* member = running_->group_counters.next())
    count(*member, item.attachment);
}

void LiveSession::count(const ResolvedSample& sample, Bytes attachment) {
  if (!event_ && !sample.is_anchor) event_ = sample.sample->event;
  if (!event_) return;
  const bool is_of_shown_event =
      sample.sample->event == *event_ ||
      (settings_.event.empty() &&
       without_core_kind(sample.event->name) ==
           without_core_kind(running_->start.metadata.events[*event_].name));
  if (!is_of_shown_event) {
    ++other_event_count_;
    return;
  }
  if (!settings_.filter.keeps(sample) ||
      !settings_.code_filter.keeps(sample, running_->resolver.current().locations()))
    return;
  fade_if_due();
  ++sample_count_;
  running_->profile.add(sample);
  if (watcher_ != nullptr) watcher_->add(sample, attachment);
}

LiveFrame LiveSession::frame() {
  const FeedStart& start = running_->start;
  std::string event = start.metadata.events[event_.value_or(0)].name;
  if (settings_.event.empty() && without_core_kind(event) != event)
    event = "cpu_*/" + std::string(without_core_kind(event));
  LiveFrame frame{.title = printable(start.title),
                  .event = printable(event),
                  .has_ended = has_ended_,
                  .samples = sample_count_,
                  .lost = lost_count_,
                  .dropped = feed_->dropped_samples(),
                  .profile = running_->profile.state(),
                  .warnings = warnings()};
  if (start.metadata.has_lbr_call_stacks() || settings_.resolver.gathers_evidence())
    frame.stitcher = settings_.resolver.stitcher;
  return frame;
}

std::vector<std::string> LiveSession::warnings() {
  std::vector<std::string> lines = source_warnings_;
  std::ranges::move(running_->resolver.current().warnings(), std::back_inserter(lines));
  if (other_event_count_ > 0 && settings_.event.empty()) {
    lines.push_back(fmt::format("left out {} of other events; choose one with --event",
                                counted(other_event_count_, "sample")));
  }
  if (lost_count_ > 0) lines.push_back("the recording lost " + counted(lost_count_, "sample"));
  if (const std::uint64_t dropped = feed_->dropped_samples()) {
    lines.push_back(
        fmt::format("the view fell behind, and dropped {}; lower -F", counted(dropped, "sample")));
  }
  return lines;
}

}  // namespace lbrsim::replay

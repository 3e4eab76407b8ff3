#include "validators/holdout/hold_out.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

perfdata::Reader open_for_many_readings(perfdata::Source capture) {
  capture.make_repeatable();
  return perfdata::Reader(std::move(capture));
}

/// A chain beside a ring stays in sight, so it cannot be part of what is to be found.
bool can_be_hidden(const replay::Frame& call) {
  return call.origin == replay::Origin::lbr || call.origin == replay::Origin::unwound ||
         call.origin == replay::Origin::callchain;
}

/// Takes out the claims of which the recorded calls say nothing. Returns whether the rest claims to
/// be all there is.
bool trim_to_recorded(replay::CallStack& answer, std::size_t depth, bool is_rooted,
                      replay::Locations& locations) {
  const bool claims_complete = claims_whole_stack(answer, locations);
  if (is_rooted) return claims_complete;
  answer.outer_calls.clear();
  if (answer.calls().size() < depth) return claims_complete;
  answer.frames.resize(answer.kernel_frames + 1 + depth);
  return false;
}

}  // namespace

HoldOut::HoldOut(perfdata::Source capture, Settings settings)
    : settings_(std::move(settings)), reader_(open_for_many_readings(std::move(capture))) {
  settings_.resolver = replay::beside_capture(with_gaps(settings_.resolver), reader_.name());
  replay::ResolverOptions options = settings_.resolver;
  options.stitcher = replay::stitcher_name::safe;
  replay::require_stacks_for(options.stitcher_traits(), metadata(), reader_.name());
  replay::Resolver resolver(metadata(), options);
  replay(resolver, [&](const auto& sample) { note_recorded(sample, resolver.locations()); });
}

void HoldOut::replay(replay::Resolver& resolver, const Visit& visit) {
  constexpr std::uint64_t samples_between_reports = 1024;
  std::uint64_t count = 0;
  const auto next = [&]() -> const perfdata::Record* {
    const perfdata::Record* record = count < settings_.most_samples ? reader_.next() : nullptr;
    if (record == nullptr) {
      count = 0;
      reader_.rewind();
    } else if (std::holds_alternative<perfdata::Sample>(*record) &&
               ++count % samples_between_reports == 0 && settings_.progress) {
      settings_.progress(reader_.progress());
    }
    return record;
  };
  if (resolver.options().looks_ahead()) resolver.learn(next);
  while (const perfdata::Record* record = next()) {
    if (const replay::ResolvedSample* sample = resolver.consume(*record)) visit(*sample);
  }
}

void HoldOut::note_recorded(const replay::ResolvedSample& sample, replay::Locations& locations) {
  const auto outwards = sample.stack.calls() | std::views::reverse;
  const auto outermost = std::ranges::find_if(outwards, [&](const replay::Frame& call) {
    return can_be_hidden(call) ||
           (call.origin == replay::Origin::frame_pointer && !sample.event->has_lbr_call_stack());
  });
  Recorded& recorded = recorded_.emplace_back();
  for (const replay::Frame& call : std::ranges::subrange(outermost, outwards.end())) {
    recorded.calls =
        tree_.push(recorded.calls, {call.address, locations[call.location].is_return_address});
  }
  const bool reaches_root = locations.reaches_root(sample.stack);
  recorded.is_rooted = reaches_root && outermost == outwards.begin();
  anchor_count_ += sample.is_anchor ? 1 : 0;
  if (sample.is_anchor || sample.stack.user_frames().empty()) return;
  ++counts_.capture_samples;
  counts_.cut_samples += recorded.is_rooted ? 0 : 1;
  rooted_count_ += reaches_root ? 1 : 0;
}

double HoldOut::rooted_share() const {
  return percent(rooted_count_, counts_.capture_samples) / 100;
}

Score HoldOut::score(const replay::ResolverOptions& options) {
  replay::Resolver resolver(metadata(), options);
  replay::Locations& locations = resolver.locations();
  Scorer scorer(locations, settings_.detail);
  const auto kept = options.held_out.calls;
  std::uint64_t hidden = 0;
  std::uint64_t found = 0;
  std::vector<Call> calls;
  replay::CallStack truth;
  replay::CallStack answer;
  auto next = recorded_.begin();
  replay(resolver, [&](const replay::ResolvedSample& sample) {
    if (next == recorded_.end()) return;
    const Recorded recorded = *next++;
    tree_.copy_frames(recorded.calls, calls);
    const bool is_judged = kept ? sample.is_held_out && calls.size() > *kept
                                : !sample.is_anchor && recorded.is_rooted &&
                                      replay::is_anchor(*sample.event, metadata());
    if (!is_judged) return;
    answer = sample.stack;
    truth.frames.assign(1, sample.sample->in_kernel ? answer.user_frames().front() : sample.leaf);
    for (const Call call : calls)
      truth.frames.push_back(resolver.frame_at(raw(call.address), false, call.is_return_address));
    const bool claims_complete =
        trim_to_recorded(answer, calls.size(), recorded.is_rooted, locations);
    const Grade grade = judge(answer, claims_complete, truth, locations);
    scorer.add({.sample = &sample, .answer = &answer, .truth = &truth, .grade = grade});
    const auto shown = kept.value_or(static_cast<unsigned>(
        std::ranges::count(answer.calls(), replay::Origin::unwound, &replay::Frame::origin)));
    hidden += calls.size() - shown;
    found += grade.right_outer + std::max<std::size_t>(grade.right_inner, shown) - shown;
  });
  Score score = scorer.finish(options.stitcher);
  score.hidden_calls = hidden;
  score.found_calls = std::min(found, hidden);
  score.warnings = resolver.warnings("'lbrsim doctor' says more");
  return score;
}

Results HoldOut::score_all(const replay::HeldOut& held_out,
                           std::span<const std::string> stitchers) {
  Results results{.info = {.name = std::filesystem::path(reader_.name()).filename(),
                           .source = "held-out",
                           .cpu = metadata().generation()},
                  .held_out = counts_};
  results.held_out->kept_calls = held_out.calls;
  for (const std::string& name : stitchers) {
    replay::ResolverOptions options = settings_.resolver;
    options.stitcher = name;
    options.held_out = held_out;
    const replay::StitcherDescriptor& traits = options.stitcher_traits();
    if (!traits.is_perfs_rule || (held_out.calls && metadata().has_lbr_call_stacks()))
      results.add(score(options));
  }
  return results;
}

Results HoldOut::score_outer_calls(unsigned kept, std::span<const std::string> stitchers) {
  return score_all({.calls = kept}, stitchers);
}

Results HoldOut::score_anchors(std::span<const std::string> stitchers) {
  return score_all({.anchors = true}, stitchers);
}

}  // namespace lbrsim::validators

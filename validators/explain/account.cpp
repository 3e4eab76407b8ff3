#include "validators/explain/account.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "validators/outside/objections.hpp"
#include "validators/outside/outside_stacks.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

NamedStack with_names(const replay::CallStack& stack, replay::Locations& locations) {
  const auto named = [&](std::span<const replay::Frame> frames) {
    std::vector<NamedStack::Frame> result;
    for (const replay::Frame& frame : frames)
      result.push_back({frame_name(locations, frame), frame.origin, frame.exact_site});
    return result;
  };
  return {named(stack.user_frames()), named(stack.outer_calls)};
}

/// `truth` may be null.
NamedStack graded(const replay::CallStack& stack, const replay::CallStack* truth,
                  replay::Locations& locations) {
  NamedStack named = with_names(stack, locations);
  if (truth != nullptr)
    named.grade = judge(stack, claims_whole_stack(stack, locations), *truth, locations);
  return named;
}

[[noreturn]] void fail_for_no_sample(const Case& scored, std::uint64_t wanted,
                                     std::uint64_t count) {
  throw InputError::in_file(scored.folder,
                            fmt::format("has no sample {}; its last is number {}", wanted, count));
}

/// Picks a sample out of those that it is shown, by any number of resolvers.
class SamplePicker {
 public:
  explicit SamplePicker(const AccountRequest& request) : request_(&request) {}

  /// Returns true if this sample is now the pick.
  bool consider(std::uint64_t number, const replay::CallStack* truth, const Grade& grade) {
    if (!request_->seeks_wrong) return number == request_->number;
    if (number < request_->number || truth == nullptr) return false;
    if (!grade.is_wrong()) return false;
    const Rank rank(grade.is_wrong_in_lbr, number);
    if (best_ && *best_ <= rank) return false;
    best_ = rank;
    return true;
  }

  /// Whether no sample after this one can be a better pick.
  bool is_settled_at(std::uint64_t number) const { return best_ && *best_ <= Rank(false, number); }
  std::optional<std::uint64_t> pick() const {
    if (!request_->seeks_wrong) return request_->number;
    return best_ ? std::optional(best_->second) : std::nullopt;
  }

 private:
  /// Whether the ring is at fault, and the sample's number.
  using Rank = std::pair<bool, std::uint64_t>;

  const AccountRequest* request_;
  std::optional<Rank> best_;
};

replay::ResolverOptions options_for(const std::string& stitcher, const AccountRequest& request) {
  replay::ResolverOptions options = with_gaps(request.options);
  options.stitcher = stitcher;
  return options;
}

void show_stitcher_to(SamplePicker& picker, const Case& scored, const std::string& stitcher,
                      const AccountRequest& request, const Progress& progress) {
  replay::Replay replay(scored.capture, options_for(stitcher, request), progress);
  TrueStacks truths(scored.truth, replay.resolver());
  std::uint64_t number = 0;
  while (!picker.is_settled_at(number)) {
    const replay::ResolvedSample* sample = replay.next();
    if (sample == nullptr) break;
    const replay::CallStack* truth = truths.of(*sample);
    picker.consider(
        ++number, truth,
        truth != nullptr ? judge(sample->stack, false, *truth, replay.locations()) : Grade{});
  }
  if (number < request.number) fail_for_no_sample(scored, request.number, number);
}

SampleAccount::Answer outside_answer(SamplePicker& picker, const Case& scored,
                                     const std::string& path, const Progress& progress) {
  SampleAccount::Answer answer{
      .resolver =
          path == "-" ? "stdin" : printable(std::filesystem::path(path).filename().string())};
  std::uint64_t number = 0;
  const auto observe = [&](const AnsweredSample& answered) {
    if (!picker.consider(++number, answered.truth, answered.grade) || answered.truth == nullptr)
      return;
    answer.stack = with_names(*answered.answer, answered.resolver->locations());
    answer.stack.grade = answered.grade;
    answer.reasons.clear();
    for (std::string& objection : objections_to(answered))
      answer.reasons.push_back({.text = std::move(objection)});
  };
  score_outside_stacks(scored, InputFile(path), progress, observe);
  return answer;
}

const replay::ResolvedSample& advance_to(std::uint64_t wanted, replay::Replay& replay,
                                         replay::Explanation& explanation, const Case& scored) {
  for (std::uint64_t number = 1;; ++number) {
    explanation.sample_number = number;
    explanation.is_wanted = number == wanted;
    const replay::ResolvedSample* sample = replay.next();
    if (sample == nullptr) fail_for_no_sample(scored, wanted, number - 1);
    if (number == wanted) return *sample;
  }
}

SampleAccount ring_and_truth(const Case& scored, std::uint64_t number,
                             const replay::ResolverOptions& options, const Progress& progress) {
  replay::Replay replay(
      scored.capture,
      {.search = options.search, .keeps_sampled_call = true, .shows_only_calls = true}, progress);
  replay::Explanation unused;
  const replay::ResolvedSample& resolved = advance_to(number, replay, unused, scored);
  const perfdata::Sample& sample = *resolved.sample;
  SampleAccount account{.number = number,
                        .tid = sample.tid,
                        .time = sample.time,
                        .thread_name = resolved.thread->name,
                        .is_in_kernel = sample.in_kernel,
                        .ring_depth = replay.reader().metadata().lbr_depth(*resolved.event),
                        .stack_pointer = sample.user_register(perfdata::UserRegister::sp)};
  if (options.lbr_depth) account.ring_depth = options.lbr_depth;
  if (resolved.event->branch_option(PERF_SAMPLE_BRANCH_HW_INDEX) &&
      sample.hw_index != perfdata::no_hw_index) {
    account.hw_index = sample.hw_index;
  }
  for (const perfdata::Branch& entry : sample.branches) {
    const replay::LocationId target = replay.resolver().locate(Address{entry.to});
    account.targets.push_back(replay.locations().function_at(target).name);
  }
  TrueStacks truths(scored.truth, replay.resolver());
  const replay::CallStack* truth = truths.of(resolved);
  if (truth != nullptr) account.truth = with_names(*truth, replay.locations());
  account.ring = graded(resolved.stack, truth, replay.locations());
  return account;
}

SampleAccount::Answer stitchers_answer(const Case& scored, std::uint64_t number,
                                       replay::ResolverOptions options, const Progress& progress) {
  replay::Explanation explanation;
  options.explanation = &explanation;
  replay::Replay replay(scored.capture, options, progress);
  const replay::ResolvedSample& sample = advance_to(number, replay, explanation, scored);
  // A stitcher that was not run at all, as under --compat, has left its reason in a warning.
  for (const std::string& warning : replay.warnings()) {
    if (explanation.reasons.empty() && warning.starts_with("not stitched"))
      explanation.add(warning);
  }
  if (sample.is_shortened) {
    explanation.add(
        fmt::format("--max-stack keeps {}.", counted(sample.stack.frames.size(), "frame")));
  }
  TrueStacks truths(scored.truth, replay.resolver());
  return {options.stitcher, graded(sample.stack, truths.of(sample), replay.locations()),
          std::move(explanation.reasons)};
}

}  // namespace

std::optional<SampleAccount> account_for_sample(const Case& scored, const AccountRequest& request,
                                                const Progress& progress) {
  for (const std::string& stitcher : request.stitchers)
    replay::require_stacks_for(replay::stitcher_named(stitcher), scored.metadata, scored.folder);
  SamplePicker picker(request);
  std::optional<SampleAccount::Answer> outside;
  if (!request.stacks_path.empty()) {
    outside = outside_answer(picker, scored, request.stacks_path, progress);
  } else if (request.seeks_wrong) {
    for (const std::string& stitcher : request.stitchers)
      show_stitcher_to(picker, scored, stitcher, request, progress);
  }
  const auto number = picker.pick();
  if (!number) return std::nullopt;
  SampleAccount account = ring_and_truth(scored, *number, request.options, progress);
  if (outside && account.truth) account.answers.push_back(std::move(*outside));
  for (const std::string& stitcher : request.stitchers) {
    account.answers.push_back(
        stitchers_answer(scored, *number, options_for(stitcher, request), progress));
  }
  return account;
}

}  // namespace lbrsim::validators

#include "validators/holdout/trust.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "replay/stitch/held_out.hpp"

namespace lbrsim::validators {
namespace {

/// With this share of its stacks whole, a recording needs no more.
constexpr double enough_rooted = 0.95;
constexpr std::uint32_t small_copy_bytes = 1024;

HeldOutPart part_of(const Results& results) { return results.held_out.value_or(HeldOutPart{}); }

void describe(const Results& results, replay::Diagnosis& diagnosis) {
  const auto kept = part_of(results).kept_calls;
  if (results.samples == 0) {
    const std::string why = kept ? fmt::format("no sound stack has over {} calls", *kept)
                                 : "no anchor reaches its root";
    diagnosis.findings.emplace_back("held out", "nothing: " + why);
    return;
  }
  diagnosis.findings.emplace_back("held out",
                                  kept ? fmt::format("all but the inner {} calls of {}", *kept,
                                                     counted(results.samples, "stack"))
                                       : counted(results.samples, "anchor"));
  for (const Score& score : results.scores) {
    diagnosis.findings.emplace_back(
        "", fmt::format("{} finds {} of the hidden calls, and is wrong on {}", score.stitcher,
                        format_share(score.found_calls, score.hidden_calls),
                        format_share(score.tally.wrong, score.samples)));
  }
  if (kept) {
    diagnosis.findings.emplace_back(
        "", "the calls that were never recorded are harder, so a good result is no proof");
  }
}

/// The steps are in the order of their bytes for each sample.
std::string cheapest_improvement(const perfdata::Metadata& metadata, bool has_anchors) {
  constexpr std::string_view anchors =
      "add a second event that copies the stack once in 50 samples, for about 1,300 bytes a "
      "sample: -e cpu-clock/freq=80,call-graph=dwarf,stack-size=65528/ beside -F 4000";
  const auto has_heights = [](const perfdata::Event& event) {
    return event.has_lbr_call_stack() && event.records_stack_pointer();
  };
  const auto has_copies = [&](const perfdata::Event& event) {
    return replay::has_only_stack_copies(event) && !replay::is_anchor(event, metadata);
  };
  if (metadata.has_lbr_call_stacks()) {
    if (std::ranges::none_of(metadata.events, has_heights))
      return "record with --user-regs=sp: for 16 bytes a sample, the stitchers recover far more";
    if (!has_anchors) return std::string(anchors);
    return "build with -fno-omit-frame-pointer, which the stitchers use beside the LBR; or else "
           "record with --call-graph dwarf,65528";
  }
  const auto copying = std::ranges::find_if(metadata.events, has_copies);
  if (copying == metadata.events.end()) {
    return fmt::format(
        "build everything with -fno-omit-frame-pointer, or record with --call-graph dwarf,{}, "
        "which --stitch completes",
        small_copy_bytes);
  }
  const std::uint32_t bytes = copying->attr.sample_stack_user;
  constexpr std::uint32_t most_bytes = 65'528;
  if (bytes >= most_bytes) return "no copy can be longer; build with -fno-omit-frame-pointer";
  if (!has_anchors && bytes >= small_copy_bytes) return std::string(anchors);
  return fmt::format("record longer copies, as with --call-graph dwarf,{}",
                     std::clamp(2 * bytes, small_copy_bytes, most_bytes));
}

}  // namespace

bool safe_is_in_danger(const Results& results) {
  const auto safe =
      std::ranges::find(results.scores, replay::stitcher_name::safe, &Score::stitcher);
  if (safe == results.scores.end()) return false;
  const HeldOutPart part = part_of(results);
  const double cut_share =
      part.kept_calls ? percent(part.cut_samples, part.capture_samples) / 100 : 1;
  return replay::shows_danger(safe->tally.wrong, safe->samples, cut_share);
}

void diagnose_stitching(HoldOut& hold_out, replay::Diagnosis& diagnosis) {
  std::vector<std::string> stitchers;
  for (const replay::StitcherDescriptor& stitcher : replay::stitcher_table()) {
    if (stitcher.gathers_evidence) stitchers.emplace_back(stitcher.name);
  }
  std::vector<Results> all{hold_out.score_outer_calls(replay::usual_kept_calls, stitchers)};
  const HeldOutPart part = part_of(all.front());
  if (part.capture_samples == 0) return;
  if (hold_out.has_anchors()) all.push_back(hold_out.score_anchors(stitchers));
  diagnosis.findings.emplace_back("with stitching",
                                  fmt::format("safe takes {} of {} to their root",
                                              format_percent(100 * hold_out.rooted_share()),
                                              counted(part.capture_samples, "stack")));
  for (const Results& results : all) describe(results, diagnosis);
  const bool is_in_danger = std::ranges::any_of(all, safe_is_in_danger);
  if (is_in_danger) {
    diagnosis.advice.emplace_back(
        "do not trust the frames that safe and best add here: safe fails on what was held out");
  }
  if (is_in_danger || hold_out.rooted_share() < enough_rooted) {
    diagnosis.advice.push_back("the cheapest way to do better: " +
                               cheapest_improvement(hold_out.metadata(), hold_out.has_anchors()));
  }
}

}  // namespace lbrsim::validators

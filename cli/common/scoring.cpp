#include "cli/common/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/links.hpp"
#include "base/files/output_file.hpp"
#include "base/text/text.hpp"
#include "cli/common/console.hpp"
#include "cli/common/picture_file.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/format/trace.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/resolver.hpp"
#include "validators/holdout/trust.hpp"
#include "validators/page/pages.hpp"
#include "validators/referee/perf_check.hpp"
#include "validators/referee/trace_check.hpp"
#include "validators/score/recorded_stacks.hpp"
#include "validators/trace/trace_score.hpp"

namespace lbrsim::cli {

void Scoring::declare(Arguments& arguments) {
  stitchers_.declare(arguments);
  declare_stack_flags(arguments, options_);
  declare_withheld_fields(arguments, options_);
  arguments.flag("--json", json_, "Print one JSON object for each case");
  arguments.flag("--detail", in_detail_, "Print every score, the costs, and accuracy by depth");
  declare_picture_file(arguments, "--html", html_,
                       "Also write a page with the scores and flame graphs");
  declare_picture_file(arguments, "--svg", svg_,
                       "Also draw the true and the resolved flame graphs in a row");
  arguments.flag("--check-perf", check_perf_,
                 "Compare every frame with the installed perf's; exit 1 if one differs");
  thresholds_.declare(arguments);
  arguments.percentage("--min-overlap", min_overlap_,
                       "Exit 1 if the sampled branch profile overlaps the exact one by less");
}

void Scoring::check(bool runs_stitchers) const {
  check_min_confidence(options_.settings.min_confidence,
                       runs_stitchers ? stitchers_.names() : std::vector<std::string>());
}

bool Scoring::has_default_resolver() const {
  return !options_.imitate_perf && !options_.past_only && !options_.withholds_stack_pointer &&
         !options_.withholds_hw_index && !options_.max_stack && !options_.lbr_depth &&
         !options_.settings.min_confidence && !options_.withholds_frame_chain &&
         !options_.withholds_anchors;
}

validators::Detail Scoring::detail() const {
  return html_.empty() && svg_.empty() ? validators::Detail::figures : validators::Detail::flames;
}

void Scoring::check_before_recording(bool has_lbr_call_stacks, bool has_branch_counts) const {
  const auto needs_ring = [](const std::string& name) {
    return replay::stitcher_named(name).is_perfs_rule;
  };
  if (names_stitchers() && !has_lbr_call_stacks &&
      std::ranges::any_of(stitchers_.names(), needs_ring)) {
    throw InputError(
        "this recording would have no LBR call stacks for perf's rule to stitch; use --stitch safe "
        "or best");
  }
  if (min_overlap_ && !has_branch_counts) {
    throw InputError(
        "--min-overlap needs exact branch counts, which only 'trace -b' and 'run -b' write");
  }
}

validators::Results Scoring::score(const validators::Case& scored) const {
  if (perfdata::has_only_trace(scored.metadata)) {
    if (names_stitchers() || !svg_.empty()) replay::require_samples(scored.metadata, scored.folder);
    return validators::score_thread_stacks(scored, ProgressLine("decoding").callback());
  }
  const bool has_rings = scored.metadata.has_lbr_call_stacks();
  const bool is_asked = names_stitchers() || options_.settings.min_confidence;
  validators::Results results{.info = scored.info};
  const bool has_recorded = validators::has_recorded_stacks(scored);
  if (has_recorded && std::ranges::count(stitchers_.names(), replay::stitcher_name::none) != 0) {
    ProgressLine progress("scoring");
    if (auto score = validators::score_recorded_stacks(scored, progress.callback(), detail()))
      results.add(std::move(*score));
  }
  for (const std::string& name : stitchers_.names()) {
    const replay::StitcherDescriptor& stitcher = replay::stitcher_named(name);
    if (names_stitchers() || (is_asked && stitcher.takes_min_confidence))
      replay::require_stacks_for(stitcher, scored.metadata, scored.folder);
    const bool completes_recorded =
        stitcher.gathers_evidence &&
        (is_asked || (has_recorded && !scored.metadata.has_plain_branches()));
    if (has_rings || completes_recorded || (!has_recorded && !stitcher.adds_frames))
      results.add(score_stitcher(scored, name));
  }
  score_branches(scored, results);
  // Plain branches say nothing about the stack, so that table would only show it empty.
  if (!has_recorded && (results.branch_profile || !results.loop_scores.empty()) && !is_asked)
    results.scores.clear();
  return results;
}

void Scoring::score_branches(const validators::Case& scored, validators::Results& results) {
  if (!scored.metadata.has_plain_branches()) return;
  results.loop_scores = validators::score_loop_filters(scored);
  results.branch_profile =
      validators::score_branch_profile(scored, ProgressLine("scoring branches").callback());
}

bool Scoring::overlaps_enough(const validators::Results& results, const std::string& prefix) const {
  if (!min_overlap_) return true;
  if (!results.branch_profile) {
    tell(prefix + "the case has no exact branch counts, so --min-overlap cannot be met");
    return false;
  }
  constexpr double rounding = 1e-9;
  const double overlap = 100 * results.branch_profile->overlap;
  if (overlap + rounding >= *min_overlap_) return true;
  tell(fmt::format("{}{:.4g}% overlap is below --min-overlap {}%", prefix, overlap, *min_overlap_));
  return false;
}

validators::Score Scoring::score_stitcher(const validators::Case& scored,
                                          const std::string& stitcher) const {
  replay::ResolverOptions options = options_;
  options.stitcher = stitcher;
  ProgressLine progress("scoring " + stitcher);
  validators::Score score =
      validators::score_stitcher(scored, options, progress.callback(), detail());
  score.cost = validators::cost_of_stitcher(scored, options);
  return score;
}

void Scoring::print_results(const validators::Results& results) const {
  throw_if_interrupted();
  print(json_ ? validators::results_json(results) : validators::results_table(results, in_detail_));
}

bool Scoring::review(const validators::Results& results, const std::string& prefix) {
  for (const std::string& warning : results.warnings()) warn({prefix + warning});
  if (!svg_.empty() && results.scores.empty())
    warn({prefix + "--svg has no stacks to draw; add --stitch none"});
  if (detail() == validators::Detail::flames) write_pictures(results);
  const bool meets = thresholds_.are_met(results, prefix);
  return overlaps_enough(results, prefix) && meets;
}

ExitCode Scoring::conclude(const validators::Case& scored, const validators::Results& results,
                           const std::string& prefix) {
  print_results(results);
  return follow_up(scored, results, prefix);
}

ExitCode Scoring::follow_up(const validators::Case& scored, const validators::Results& results,
                            const std::string& prefix) {
  const bool meets = review(results, prefix);
  const bool agrees = !check_perf_ || agrees_with_perf(scored, prefix);
  return meets && agrees ? ExitCode::success : ExitCode::check_failed;
}

ExitCode Scoring::hold_out(const std::string& capture, const binary::SearchPaths& search,
                           unsigned kept_calls) {
  if (check_perf_ || options_.imitate_perf || options_.max_stack)
    throw InputError("--hold-out cannot go with --check-perf, --compat or --max-stack");
  ProgressLine progress("holding out");
  options_.search = search;
  validators::HoldOut held(
      perfdata::Source(capture),
      {.resolver = options_, .detail = detail(), .progress = progress.callback()});
  const std::vector<std::string> names = stitchers_.names();
  for (const std::string& name : names_stitchers() ? names : std::vector<std::string>())
    replay::require_stacks_for(replay::stitcher_named(name), held.metadata(), capture);
  std::vector<validators::Results> all{held.score_outer_calls(kept_calls, names)};
  if (held.has_anchors()) all.push_back(held.score_anchors(names));
  std::erase_if(all, [](const validators::Results& results) { return results.samples == 0; });
  if (all.empty()) {
    throw InputError::in_file(
        capture, fmt::format("has nothing to hold out: no sound stack has over {}; try a lower "
                             "--keep-calls",
                             counted(kept_calls, "call")));
  }
  bool meets = true;
  for (const validators::Results& results : all) {
    if (&results != all.data() && !json_) print("\n");
    print_results(results);
    meets = review(results, "") && meets;
  }
  if (std::ranges::any_of(all, validators::safe_is_in_danger))
    warn({"'safe' is not safe on this capture; 'lbrsim doctor' says what would do better"});
  return meets ? ExitCode::success : ExitCode::check_failed;
}

void Scoring::write_pictures(const validators::Results& results) {
  pictured_.push_back(results);
  // Either name may since have become a file of the case.
  prepare_picture_file(html_);
  prepare_picture_file(svg_);
  if (!html_.empty()) write_file(html_, bytes_of(validators::results_page(pictured_)));
  std::error_code absent;
  if (std::filesystem::is_regular_file(svg_, absent) && !open_file_named(svg_) &&
      std::filesystem::equivalent(html_, svg_, absent))
    throw InputError::in_file(svg_, "has the page of --html; name another file for --svg");
  if (!svg_.empty()) write_file(svg_, bytes_of(validators::results_picture(pictured_)));
}

bool Scoring::agrees_with_perf(const validators::Case& scored, const std::string& prefix) const {
  ProgressLine progress("comparing with perf");
  const auto compare = perfdata::has_only_trace(scored.metadata)
                           ? validators::check_trace_against_perf
                           : validators::check_against_perf;
  // Beside stack copies perf refuses to stitch, with a warning.
  const bool is_stitched =
      scored.metadata.has_lbr_call_stacks() &&
      std::ranges::none_of(scored.metadata.events, replay::has_only_stack_copies);
  const validators::PerfCheck check =
      compare(scored.capture.path(),
              {.stitcher = is_stitched ? replay::stitcher_name::perf : replay::stitcher_name::none,
               .max_stack = options_.max_stack,
               .search = {.symfs = scored.folder}},
              progress.callback());
  for (const std::string_view line : split_list(check.perf_warnings, '\n'))
    tell(fmt::format("{}perf says: {}", prefix, line));
  tell(prefix + (check.difference.empty()
                     ? fmt::format("stock perf agrees with --compat 6.1 on all {} samples",
                                   with_separators(check.samples))
                     : "stock perf differs from --compat 6.1 at " + check.difference));
  return check.difference.empty();
}

}  // namespace lbrsim::cli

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
         !options_.settings.min_confidence;
}

validators::Detail Scoring::detail() const {
  return html_.empty() && svg_.empty() ? validators::Detail::figures : validators::Detail::flames;
}

void Scoring::check_before_recording(bool has_lbr_call_stacks, bool has_branch_counts) const {
  if (stitchers_.asks_for_stitching() && !has_lbr_call_stacks)
    throw InputError("this recording would have no LBR call stacks to stitch; leave out --stitch");
  if (min_overlap_ && !has_branch_counts) {
    throw InputError(
        "--min-overlap needs exact branch counts, which only 'trace -b' and 'run -b' write");
  }
}

validators::Results Scoring::score(const validators::Case& scored) const {
  if (options_.settings.min_confidence)
    replay::require_lbr_call_stacks(scored.metadata, scored.folder, "stitch");
  if (perfdata::has_only_trace(scored.metadata)) {
    if (names_stitchers() || !svg_.empty()) replay::require_samples(scored.metadata, scored.folder);
    return validators::score_thread_stacks(scored, ProgressLine("decoding").callback());
  }
  if (stitchers_.asks_for_stitching())
    replay::require_lbr_call_stacks(scored.metadata, scored.folder, "stitch");
  auto recorded =
      validators::score_recorded_stacks(scored, ProgressLine("scoring").callback(), detail());
  if (!recorded) return score_stitchers(scored);
  validators::Results results{.info = scored.info};
  results.add(std::move(*recorded));
  score_branches(scored, results);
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

validators::Results Scoring::score_stitchers(const validators::Case& scored) const {
  std::vector<std::string> stitchers = stitchers_.names();
  if (!scored.metadata.has_lbr_call_stacks()) stitchers = {replay::stitcher_name::none};
  validators::Results results{.info = scored.info};
  for (const std::string& stitcher : stitchers) {
    replay::ResolverOptions options = options_;
    options.stitcher = stitcher;
    ProgressLine progress("scoring " + stitcher);
    validators::Score score =
        validators::score_stitcher(scored, options, progress.callback(), detail());
    score.cost = validators::cost_of_stitcher(scored, options);
    results.add(std::move(score));
  }
  score_branches(scored, results);
  // Plain branches say nothing about the stack, so that table would only show it empty.
  if ((results.branch_profile || !results.loop_scores.empty()) && !names_stitchers())
    results.scores.clear();
  return results;
}

ExitCode Scoring::conclude(const validators::Case& scored, const validators::Results& results,
                           const std::string& prefix) {
  throw_if_interrupted();
  print(json_ ? validators::results_json(results) : validators::results_table(results));
  return follow_up(scored, results, prefix);
}

ExitCode Scoring::follow_up(const validators::Case& scored, const validators::Results& results,
                            const std::string& prefix) {
  for (const std::string& warning : results.warnings()) warn({prefix + warning});
  if (!svg_.empty() && results.scores.empty())
    warn({prefix + "--svg has no stacks to draw; add --stitch none"});
  if (detail() == validators::Detail::flames) write_pictures(results);
  const bool meets = thresholds_.are_met(results, prefix);
  const bool overlaps = overlaps_enough(results, prefix);
  const bool agrees = !check_perf_ || agrees_with_perf(scored, prefix);
  return meets && overlaps && agrees ? ExitCode::success : ExitCode::check_failed;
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

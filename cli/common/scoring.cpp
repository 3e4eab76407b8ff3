#include "cli/common/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/common/console.hpp"
#include "cli/common/picture_file.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/output_file.hpp"
#include "perfdata/io/text.hpp"
#include "replay/stitch/stitcher.hpp"
#include "validators/page/pages.hpp"
#include "validators/referee/perf_check.hpp"
#include "validators/trace/trace_score.hpp"

namespace lbrsim::cli {
namespace {

void add_once(std::string_view text, std::vector<std::string>& list) {
  if (std::ranges::find(list, text) == list.end()) list.emplace_back(text);
}

void declare_picture(Arguments& arguments, const std::string& name, std::string& path,
                     const std::string& help) {
  arguments.option(name, "FILE", help, [&path](const std::string& given) {
    if (given.empty()) throw InputError("the value is empty");
    prepare_picture_file(path = given);
  });
}

}  // namespace

void declare_user_registers(Arguments& arguments, bool& stack_pointer) {
  arguments.option("--user-regs", "sp", "Record the stack pointer with each sample",
                   [&](const std::string& name) {
                     static constexpr std::array<std::string_view, 1> registers{"sp"};
                     choose("register", name, registers);
                     stack_pointer = true;
                   });
}

void declare_stitcher_list(Arguments& arguments, std::vector<std::string>& stitchers) {
  const auto names = replay::stitcher_names();
  arguments.option("--stitch", "NAME,...",
                   fmt::format("The stitchers to score (default: {})", fmt::join(names, ",")),
                   [&stitchers, names](const std::string& list) {
                     for (const std::string_view name : split_list(list)) {
                       add_once(names[choose("stitcher", name, names)], stitchers);
                     }
                   });
}

void Scoring::declare(Arguments& arguments) {
  declare_stitcher_list(arguments, stitchers_);
  arguments.flag("--stitch-lbr", stitch_lbr_, "The same as --stitch perf");
  declare_stack_flags(arguments, options_);
  arguments.option("--without", "sp,hw_idx",
                   "Hide these from the stitchers, as if they had not been recorded",
                   [this](const std::string& list) {
                     static constexpr std::array<std::string_view, 2> fields{"sp", "hw_idx"};
                     for (const std::string_view name : split_list(list)) {
                       (choose("field", name, fields) == 0 ? options_.withholds_stack_pointer
                                                           : options_.withholds_hw_index) = true;
                     }
                   });
  arguments.flag("--json", json_, "Print one JSON object for each case");
  declare_picture(arguments, "--html", html_, "Also write a page with the scores and flame graphs");
  declare_picture(arguments, "--svg", svg_,
                  "Also draw the true and the resolved flame graphs in a row");
  arguments.flag("--check-perf", check_perf_,
                 "Compare every frame with the installed perf's; exit 1 if one differs");
  arguments.percentage("--max-wrong", max_wrong_,
                       "Exit 1 if more of the samples than this are wrong");
  arguments.percentage("--min-exact", min_exact_,
                       "Exit 1 if fewer of the samples than this are exact");
}

bool Scoring::has_default_resolver() const {
  return !options_.imitate_perf && !options_.past_only && !options_.withholds_stack_pointer &&
         !options_.withholds_hw_index && !options_.max_stack && !options_.lbr_depth;
}

validators::Detail Scoring::detail() const {
  return html_.empty() && svg_.empty() ? validators::Detail::figures : validators::Detail::flames;
}

validators::Results Scoring::score(const validators::Case& scored) const {
  if (validators::is_trace_case(scored)) {
    if (names_stitchers()) throw InputError("a trace needs no stitching: it has every call");
    if (!svg_.empty()) validators::require_samples(scored);
    return validators::score_thread_stacks(scored, ProgressLine("decoding").callback());
  }
  std::vector<std::string> stitchers = stitchers_;
  if (stitch_lbr_) add_once("perf", stitchers);
  if (stitchers.empty()) {
    const auto all = replay::stitcher_names().first(
        scored.has_lbr_call_stacks ? replay::stitcher_names().size() : 1);
    stitchers.assign(all.begin(), all.end());
  }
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
  if (scored.has_plain_branches) results.loop_scores = validators::score_loop_filters(scored);
  // Plain branches say nothing about the stack, so that table would only show it empty.
  if (!results.loop_scores.empty() && stitchers_.empty()) results.scores.clear();
  return results;
}

ExitCode Scoring::conclude(const validators::Case& scored,
                           const validators::Results& results) const {
  throw_if_interrupted();
  print(json_ ? validators::results_json(results) : validators::results_table(results));
  warn(results.warnings());
  if (detail() == validators::Detail::flames) write_pictures(results);
  const bool meets = meets_thresholds(results);
  const bool agrees = !check_perf_ || agrees_with_perf(scored);
  return meets && agrees ? ExitCode::success : ExitCode::check_failed;
}

void Scoring::write_pictures(const validators::Results& results) const {
  pictured_.push_back(results);
  if (!html_.empty()) write_file(html_, bytes_of(validators::results_page(pictured_)));
  if (!svg_.empty()) write_file(svg_, bytes_of(validators::results_picture(pictured_)));
}

bool Scoring::meets_thresholds(const validators::Results& results) const {
  if ((max_wrong_ || min_exact_) &&
      (results.scores.empty() || results.samples == results.unscored)) {
    tell("no stack was scored, so the thresholds cannot be met");
    return false;
  }
  bool meets = true;
  for (const validators::Score& score : results.scores) {
    const double wrong = percent(score.tally.wrong, score.tally.samples());
    const double exact = percent(score.tally.exact, score.tally.samples());
    if (max_wrong_ && wrong > *max_wrong_) {
      tell(fmt::format("{}: {:.4g}% wrong is above --max-wrong {}%", score.stitcher, wrong,
                       *max_wrong_));
      meets = false;
    }
    if (min_exact_ && exact < *min_exact_) {
      tell(fmt::format("{}: {:.4g}% exact is below --min-exact {}%", score.stitcher, exact,
                       *min_exact_));
      meets = false;
    }
  }
  return meets;
}

bool Scoring::agrees_with_perf(const validators::Case& scored) const {
  ProgressLine progress("comparing with perf");
  const validators::PerfCheck check =
      validators::check_against_perf(scored.capture.path(),
                                     {.stitcher = scored.has_lbr_call_stacks ? "perf" : "none",
                                      .max_stack = options_.max_stack,
                                      .search = {.symfs = scored.folder}},
                                     progress.callback());
  for (const std::string_view line : split_list(check.perf_warnings, '\n'))
    tell(fmt::format("perf says: {}", line));
  tell(check.difference.empty()
           ? fmt::format("stock perf agrees with --compat 6.1 on all {} samples",
                         with_separators(check.samples))
           : "stock perf differs from --compat 6.1 at " + check.difference);
  return check.difference.empty();
}

}  // namespace lbrsim::cli

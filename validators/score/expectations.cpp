#include "validators/score/expectations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/choice.hpp"
#include "replay/stitch/stitcher_table.hpp"
#include "validators/score/figures.hpp"
#include "validators/score/recorded_stacks.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::string_view stock_perf = "perf-6.1";
constexpr std::array<std::string_view, 2> loop_subjects{"loops", "perf-loops"};

struct Figure {
  std::string_view name;
  double value = 0;
  /// What 100% is; 0 if the figure is no share of anything.
  double whole = 0;
};

double real(std::uint64_t number) { return static_cast<double>(number); }

std::vector<Figure> figures_of(const Score& score) {
  std::vector<Figure> figures;
  for (const ScoreFigure& figure : score_figures())
    figures.push_back({figure.name, figure.value(score), figure.whole(score)});
  figures.insert(figures.end(), {{"depths"}, {"worst_function"}, {"warns"}});
  return figures;
}

std::vector<Figure> figures_of(const LoopScore& score) {
  const double all = real(score.loops);
  return {{"loops", all},
          {"missed", real(score.missed), all},
          {"partly_collapsed", real(score.partly_collapsed), all},
          {"collapsed", real(score.collapsed), all},
          {"right_count", real(score.right_count), all},
          {"cycles_kept", score.cycles_kept.value_or(0), 1},
          {"mispredictions_kept", score.mispredictions_kept.value_or(0), 1}};
}

std::optional<std::size_t> loop_subject(const sim::Expectation& expectation) {
  const auto* const found = std::ranges::find(loop_subjects, expectation.subject);
  return found == loop_subjects.end() ? std::nullopt
                                      : std::optional<std::size_t>(found - loop_subjects.begin());
}

std::vector<std::string_view> subjects_for(const sim::Sampling& sampling) {
  std::vector<std::string_view> subjects{"truth"};
  if (sampling.has_lbr_call_stacks()) {
    subjects.push_back(stock_perf);
    std::ranges::copy(replay::stitcher_names(), std::back_inserter(subjects));
  }
  if (sampling.call_graph != sim::CallGraph::lbr) {
    subjects.push_back(name_of(sampling.call_graph));
    for (const replay::StitcherDescriptor& stitcher : replay::stitcher_table()) {
      if (stitcher.gathers_evidence) subjects.push_back(stitcher.name);
    }
  }
  if (sampling.mode == sim::LbrMode::branches)
    std::ranges::copy(loop_subjects, std::back_inserter(subjects));
  if (sampling.anchor_every != 0) subjects.emplace_back("anchors");
  return subjects;
}

void validate(const sim::Expectation& expectation, const sim::Scenario& scenario) {
  const std::vector<std::string_view> subjects = subjects_for(scenario.sampling);
  if (std::ranges::find(subjects, expectation.subject) == subjects.end()) {
    scenario.fail(expectation.place, unknown_choice_message("subject for this sampling mode",
                                                            expectation.subject, subjects));
  }
  // With two of everything, only a share has 1 for its whole.
  Score some_samples;
  some_samples.samples = 2;
  const auto figures =
      loop_subject(expectation) ? figures_of(LoopScore{.loops = 2}) : figures_of(some_samples);
  const auto figure = std::ranges::find(figures, expectation.figure, &Figure::name);
  if (figure == figures.end()) {
    std::vector<std::string_view> names(figures.size());
    std::ranges::transform(figures, names.begin(), &Figure::name);
    scenario.fail(expectation.place, unknown_choice_message("figure", expectation.figure, names));
  }
  const bool is_share = figure->whole == 1;
  if (is_share && !expectation.is_percentage && std::max(expectation.low, expectation.high) > 1) {
    scenario.fail(expectation.place,
                  fmt::format("'{}' is a share; write it as 0.9 or 90%", figure->name));
  }
  if (expectation.is_percentage && figure->whole == 0) {
    scenario.fail(expectation.place,
                  fmt::format("'{}' is a count, not a percentage", figure->name));
  }
}

/// What was found instead; empty if the expectation holds.
std::string check_bounds(const sim::Expectation& expectation, const std::vector<Figure>& figures) {
  const Figure& figure = *std::ranges::find(figures, expectation.figure, &Figure::name);
  if (expectation.is_percentage && figure.whole == 0) return "nothing to take a share of";
  const double value = expectation.is_percentage ? 100 * figure.value / figure.whole : figure.value;
  constexpr double rounding = 1e-9;
  if (value + rounding >= expectation.low.value_or(value) &&
      value - rounding <= expectation.high.value_or(value)) {
    return "";
  }
  return fmt::format("{}{}", std::round(value * 1e4) / 1e4, expectation.is_percentage ? "%" : "");
}

std::string check(const sim::Expectation& expectation, const Score& score) {
  if (score.tally.samples() == 0) return "no samples";
  if (expectation.figure == "depths") {
    const auto depths = std::span(score.first_depths)
                            .first(std::min(score.first_depths.size(), expectation.list.size()));
    return std::ranges::equal(depths, expectation.list)
               ? ""
               : fmt::format("[{}]", fmt::join(depths, ", "));
  }
  if (expectation.figure == "worst_function")
    return score.worst_function == expectation.text ? "" : score.worst_function.value_or("none");
  if (expectation.figure != "warns") return check_bounds(expectation, figures_of(score));
  const bool warns = std::ranges::any_of(score.warnings, [&](const std::string& warning) {
    return warning.find(expectation.text) != std::string::npos;
  });
  return warns ? "" : "no such warning";
}

Score measure_subject(const std::string& subject, const Case& scored) {
  if (subject == "truth") return score_truth(scored);
  if (subject == "anchors") return score_anchors(scored);
  if (auto recorded =
          replay::find_stitcher(subject) == nullptr ? score_recorded_stacks(scored) : std::nullopt)
    return std::move(*recorded);
  const bool is_stock_perf = subject == stock_perf;
  return score_stitcher(scored, {.stitcher = is_stock_perf ? replay::stitcher_name::perf : subject,
                                 .imitate_perf = is_stock_perf});
}

const Score& score_of(const std::string& subject, const Case& scored, std::vector<Score>& known) {
  const auto found = std::ranges::find(known, subject, &Score::stitcher);
  if (found != known.end()) return *found;
  known.push_back(measure_subject(subject, scored));
  known.back().stitcher = subject;
  return known.back();
}

}  // namespace

void validate_expectations(const sim::Scenario& scenario) {
  for (const sim::Expectation& expectation : scenario.expectations) validate(expectation, scenario);
}

std::vector<std::string> failed_expectations(const sim::Scenario& scenario, const Case& scored,
                                             std::vector<Score> known) {
  std::vector<std::string> failures;
  std::vector<LoopScore> loop_scores;
  for (const sim::Expectation& expectation : scenario.expectations) {
    std::string found;
    if (const auto filter = loop_subject(expectation)) {
      if (loop_scores.empty()) loop_scores = score_loop_filters(scored);
      loop_scores.resize(loop_subjects.size());
      found = check_bounds(expectation, figures_of(loop_scores[*filter]));
    } else {
      found = check(expectation, score_of(expectation.subject, scored, known));
    }
    if (found.empty()) continue;
    const std::string expected = expectation.figure == "depths"
                                     ? fmt::format("[{}]", fmt::join(expectation.list, ", "))
                                     : expectation.text;
    failures.push_back(fmt::format("{}:{}:{}: expected {} {}: {}, found {}", scenario.path,
                                   expectation.place.line, expectation.place.column,
                                   expectation.subject, expectation.figure, expected, found));
  }
  return failures;
}

}  // namespace lbrsim::validators

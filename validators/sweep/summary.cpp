#include "validators/sweep/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::size_t max_sweep_warnings = 10;

std::array<double, sweep_figure_names.size()> figures_of_run(const SweepRun& run,
                                                             const RunScore& score) {
  const auto per_sample = [&](std::uint64_t count) {
    return static_cast<double>(count) / static_cast<double>(score.tally.samples());
  };
  return {per_sample(score.tally.exact),
          per_sample(score.tally.truncated),
          per_sample(score.tally.wrong),
          per_sample(score.wrong_in_lbr),
          per_sample(score.false_complete),
          score.tally.frame_recall(),
          score.profile_error,
          static_cast<double>(run.register_reads) / static_cast<double>(run.samples),
          per_sample(score.tally.whole),
          score.tally.function_recall(),
          per_sample(score.wrong_leaf),
          per_sample(score.missing),
          per_sample(score.repeated)};
}

SummaryRow summarise_row(const SweepPlan& plan, const SweepRuns& runs, std::uint64_t point,
                         std::size_t stitcher) {
  const std::uint64_t first = point * plan.seeds.size();
  SummaryRow row{point, plan.stitchers[stitcher], runs.at(first).cpu, runs.at(first).period};
  std::array<std::vector<double>, sweep_figure_names.size()> by_figure;
  double largest_error = 0;
  for (std::uint64_t number = first; number < first + plan.seeds.size(); ++number) {
    const SweepRun& run = runs.at(number);
    const RunScore& score = run.scores.at(stitcher);
    if (score.tally.samples() == 0) continue;
    ++row.seeds;
    if (score.profile_error > largest_error) {
      largest_error = score.profile_error;
      row.worst_function = score.worst_function;
    }
    row.samples += score.tally.samples();
    const auto figures = figures_of_run(run, score);
    for (std::size_t figure = 0; figure < figures.size(); ++figure)
      by_figure.at(figure).push_back(figures.at(figure));
  }
  if (row.seeds > 0) std::ranges::transform(by_figure, std::back_inserter(row.spreads), Spread::of);
  return row;
}

std::vector<std::string> count_warnings(const SweepRuns& runs) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [number, run] : runs) {
    for (const std::string& warning : run.warnings) ++counts[warning];
  }
  std::vector<std::pair<std::string, std::uint64_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> lines;
  for (const auto& [warning, count] : ranked) {
    if (lines.size() == max_sweep_warnings) {
      lines.push_back(fmt::format("and {} rarer warnings", ranked.size() - max_sweep_warnings));
      break;
    }
    lines.push_back(fmt::format("in {} of {} runs: {}", with_separators(count),
                                with_separators(runs.size()), warning));
  }
  return lines;
}

}  // namespace

Spread Spread::of(const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  const auto count = static_cast<double>(values.size());
  // Rounding must not give equal values a mean beside them, and so a deviation.
  const double mean =
      std::clamp(std::accumulate(values.begin(), values.end(), 0.0) / count, least, most);
  Spread spread{.mean = mean, .least = least, .most = most};
  if (values.size() == 1) return spread;
  double squares = 0;
  // An explicit fma rounds alike whether or not the compiler would have fused the two.
  for (const double value : values) squares = std::fma(value - mean, value - mean, squares);
  spread.deviation = std::sqrt(squares / (count - 1));
  return spread;
}

SweepSummary::SweepSummary(SweepPlan finished_plan, const SweepRuns& runs)
    : plan(std::move(finished_plan)), warnings(count_warnings(runs)) {
  for (std::uint64_t point = 0; point < plan.points(); ++point) {
    for (std::size_t stitcher = 0; stitcher < plan.stitchers.size(); ++stitcher)
      rows.push_back(summarise_row(plan, runs, point, stitcher));
  }
}

}  // namespace lbrsim::validators

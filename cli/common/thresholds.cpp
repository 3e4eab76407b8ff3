#include "cli/common/thresholds.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/common/console.hpp"

namespace lbrsim::cli {
namespace {

using validators::ScoreFigure;

bool has_floor(const ScoreFigure& figure) { return figure.better == ScoreFigure::Better::higher; }

std::string threshold_flag(const ScoreFigure& figure) {
  std::string flag = fmt::format("--{}-{}", has_floor(figure) ? "min" : "max", figure.name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

/// Otherwise a tool could meet a limit by leaving out the samples that are hard.
bool is_presumed_zero(const ScoreFigure& figure, const validators::Score& score) {
  return score.is_of_other_tool &&
         (figure.name == "missing" || figure.name == "repeated" || figure.name == "invented");
}

}  // namespace

void Thresholds::declare(Arguments& arguments) {
  for (const ScoreFigure& figure : validators::score_figures()) {
    if (figure.better == ScoreFigure::Better::neither) continue;
    arguments.percentage(
        threshold_flag(figure), limits_[figure.name],
        fmt::format("Exit 1 if {} is {} this{}", figure.name, has_floor(figure) ? "below" : "above",
                    figure.unit == ScoreFigure::Unit::samples ? " share of the samples" : ""));
  }
}

bool Thresholds::are_met(const validators::Results& results, std::string_view prefix) const {
  if (std::ranges::none_of(limits_, [](const auto& limit) { return limit.second.has_value(); }))
    return true;
  const std::vector<validators::Score> scores = results.all_scores();
  if (scores.empty() || results.samples == results.unscored) {
    tell(fmt::format("{}no stack was scored, so the thresholds cannot be met", prefix));
    return false;
  }
  bool are_met = true;
  for (const validators::Score& score : scores) {
    for (const ScoreFigure& figure : validators::score_figures()) {
      if (limits_.contains(figure.name) && !is_met(figure, score, prefix)) are_met = false;
    }
  }
  return are_met;
}

bool Thresholds::is_met(const ScoreFigure& figure, const validators::Score& score,
                        std::string_view prefix) const {
  const std::optional<double> given = limits_.at(figure.name);
  if (!given && !is_presumed_zero(figure, score)) return true;
  if (!figure.is_known_of(score)) {
    if (given) {
      tell(fmt::format("{}{}: folded stacks do not say which sample is which, so {} cannot be met",
                       prefix, score.stitcher, threshold_flag(figure)));
    }
    return !given;
  }
  constexpr double rounding = 1e-9;
  const double limit = given.value_or(0);
  const double value = 100 * figure.value(score) / figure.whole(score);
  if (has_floor(figure) ? value + rounding >= limit : value - rounding <= limit) return true;
  tell(fmt::format("{}{}: {:.4g}% {} is {} {} {}%{}", prefix, score.stitcher, value, figure.name,
                   has_floor(figure) ? "below" : "above", threshold_flag(figure), limit,
                   given ? "" : ", which any threshold implies for another tool"));
  return false;
}

}  // namespace lbrsim::cli

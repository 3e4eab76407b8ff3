#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "tests/corpus/corpus.hpp"
#include "tests/corpus/runs.hpp"

namespace lbrsim::corpus {
namespace {

using replay::infer::Parameters;

/// What one point of wrong stacks costs, in points of recall.
constexpr double safe_wrong_cost = 20;
constexpr double best_wrong_cost = 3;
constexpr double step_factor = 2.5;
/// A smaller gain is more likely luck.
constexpr double least_gain = 0.15;
constexpr std::size_t fitted_samples = 2500;

std::vector<Run> fitted_runs(const std::string& work) {
  std::vector<Run> runs;
  for (const Program& program : programs) {
    if (!program.is_fitted) continue;
    const std::string folder = folder_of(work, program, 1);
    runs.push_back({folder, "safe", true, few_samples});
    runs.push_back({folder, "safe", true, fitted_samples});
    runs.push_back({folder, "safe", false, fitted_samples});
    runs.push_back({folder, "best", true, fitted_samples});
  }
  return runs;
}

double merit_of(std::span<const Run> runs, const Parameters& parameters) {
  const std::vector<Figures> figures = measure(runs, &parameters);
  double sum = 0;
  for (std::size_t number = 0; number < runs.size(); ++number) {
    const Figures& own = figures[number];
    sum += runs[number].stitcher == "safe"
               ? own.recall - safe_wrong_cost * own.wrong
               : (own.recall + own.whole) / 2 - best_wrong_cost * own.wrong;
  }
  return sum / static_cast<double>(runs.size());
}

}  // namespace

void fit(const std::string& work) {
  const std::vector<Run> runs = fitted_runs(work);
  Parameters best;
  double best_merit = merit_of(runs, best);
  fmt::print(
      "The merit is {:.2f}.\n\n| Parameter | Value | Fitted | Worth | Meaning "
      "|\n|---|--:|--:|--:|---|\n",
      best_merit);
  for (const auto& parameter : replay::infer::parameter_table()) {
    const auto merit_at = [&](double value) {
      Parameters tried = best;
      tried.*parameter.value = value;
      return merit_of(runs, tried);
    };
    const double given = best.*parameter.value;
    const double without = merit_at(parameter.neutral);
    for (const double value :
         {std::min(given * step_factor, parameter.most), given / step_factor}) {
      const double merit = value == given ? best_merit : merit_at(value);
      if (merit < best_merit + least_gain) continue;
      best_merit = merit;
      best.*parameter.value = value;
      break;
    }
    fmt::print("| `{}` | {:.3g} | {:.3g} | {:.1f} | {} |\n", parameter.name, given,
               best.*parameter.value, best_merit - without, parameter.meaning);
    (void)std::fflush(stdout);
  }
  fmt::print("\nWith the fitted values it is {:.2f}.\n", best_merit);
}

}  // namespace lbrsim::corpus

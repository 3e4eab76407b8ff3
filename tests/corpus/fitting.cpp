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

/// Of the programs on which parameters may be chosen, those that load quickly and differ most.
constexpr auto fitted_programs = std::to_array<Program>({{"cc1plus"},
                                                         {"python3"},
                                                         {"cc1"},
                                                         {"bash"},
                                                         {"gdb"},
                                                         {"job_pool"},
                                                         {"calculator"},
                                                         {"rg"},
                                                         {"jq"}});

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

/// `likes` are the runs to make of each program.
void fit_from(Parameters best, const std::string& work, std::initializer_list<Run> likes) {
  std::vector<Run> runs;
  for (const Program& program : fitted_programs) {
    for (const Run& like : likes) runs.emplace_back(like).folder = folder_of(work, program, 1);
  }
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

}  // namespace

void fit(const std::string& work) {
  fit_from({}, work,
           {{.stitcher = "safe", .most_samples = few_samples},
            {.stitcher = "safe", .most_samples = fitted_samples},
            {.stitcher = "safe", .has_stack_pointer = false, .most_samples = fitted_samples},
            {.stitcher = "best", .most_samples = fitted_samples}});
}

void fit_copies(const std::string& work) {
  fit_from(Parameters::suited_to(replay::StackSource::copy, true), work,
           {{.stitcher = "safe", .most_samples = fitted_samples},
            {.stitcher = "best", .most_samples = fitted_samples}});
}

}  // namespace lbrsim::corpus

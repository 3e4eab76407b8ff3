#include "validators/hardware/validation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::validators {
namespace {

/// Real machines have stray samples: after a firmware interrupt, or as a plain ring refills.
constexpr double least_agreeing_percent = 95;
constexpr double most_unscored_percent = 10;
constexpr std::uint64_t least_judged_samples = 5;

Verdict concluded(Verdict verdict, Verdict::Result result, std::string reason) {
  verdict.result = result;
  verdict.reason = std::move(reason);
  return verdict;
}

Results stitcher_results(const Case& scored) {
  Results results{.info = scored.info};
  for (const std::string_view stitcher : replay::stitcher_names()) {
    results.add(score_stitcher(scored, {.stitcher = std::string(stitcher)}));
    if (!scored.metadata.has_lbr_call_stacks()) {
      results.scores.clear();
      break;
    }
  }
  return results;
}

}  // namespace

bool Validation::has_passed() const {
  const auto failures = [](const std::vector<Verdict>& verdicts) {
    return std::ranges::count(verdicts, Verdict::Result::failed, &Verdict::result);
  };
  return failures(rules) + failures(coverage) == 0;
}

Verdict check_rule(const HardwareRule& rule, const Observations& observations) {
  Verdict verdict{std::string(rule.name), std::string(rule.statement), std::string(rule.benchmark)};
  const std::string_view obstacle = rule.obstacle != nullptr ? rule.obstacle(observations) : "";
  if (!obstacle.empty()) return concluded(verdict, Verdict::Result::skipped, std::string(obstacle));
  const Observation* first_against = nullptr;
  for (const Observation& seen : observations.spins) {
    if (!rule.function.empty() && seen.function != rule.function) continue;
    const HardwareRule::Judgement agrees = rule.judge(seen, observations);
    if (!agrees) continue;
    ++verdict.judged;
    if (*agrees) ++verdict.agreeing;
    if (!*agrees && first_against == nullptr) first_against = &seen;
  }
  if (verdict.judged < least_judged_samples) {
    return concluded(verdict, Verdict::Result::failed, "too few samples bear on it");
  }
  if (percent(verdict.agreeing, verdict.judged) >= least_agreeing_percent) return verdict;
  return concluded(
      verdict, Verdict::Result::failed,
      fmt::format(
          "first contradicted by sample {}: {} entries, the newest {} true, hw_idx {}, true "
          "depth {}",
          first_against->number, first_against->ring.size(), first_against->true_entries(),
          static_cast<std::int64_t>(first_against->hw_index), first_against->truth.size()));
}

Verdict check_coverage(std::string_view benchmark, const Observations& observations) {
  Verdict verdict{.name = fmt::format("truth-of-{}", benchmark),
                  .statement = "nearly every sample has its true stack",
                  .benchmark = std::string(benchmark),
                  .judged = observations.samples,
                  .agreeing = observations.samples - observations.unscored};
  if (verdict.judged > 0 &&
      percent(observations.unscored, verdict.judged) <= most_unscored_percent) {
    return verdict;
  }
  return concluded(
      verdict, Verdict::Result::failed,
      fmt::format("{} of {} samples are unscored", observations.unscored, verdict.judged));
}

Validation validate_cases(const std::string& folder, const Progress& progress) {
  Validation validation;
  for (const Microbenchmark& benchmark : microbenchmarks()) {
    if (progress) progress(percent(validation.cases.size(), microbenchmarks().size()) / 100);
    const Case scored(fmt::format("{}/{}", folder, benchmark.name));
    const Observations observations(scored);
    validation.cases.push_back(stitcher_results(scored));
    validation.coverage.push_back(check_coverage(benchmark.name, observations));
    for (const HardwareRule& rule : hardware_rules()) {
      if (rule.benchmark == benchmark.name)
        validation.rules.push_back(check_rule(rule, observations));
    }
  }
  return validation;
}

}  // namespace lbrsim::validators

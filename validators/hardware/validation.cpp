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

Verdict open_verdict(const HardwareRule& rule) {
  return {std::string(rule.name), std::string(rule.statement), std::string(rule.benchmark)};
}

std::string describe_contradiction(const Observation& seen) {
  const LadderStep& step = seen.step;
  const std::string start = fmt::format("first contradicted by sample {}", seen.number);
  const auto index = static_cast<std::int64_t>(seen.hw_index);
  if (step.ip == 0) {
    return fmt::format("{}: {} entries, the newest {} true, hw_idx {}, true depth {}", start,
                       seen.ring.size(), seen.true_entries(), index, seen.truth.size());
  }
  return fmt::format(
      "{}: a {} in {} at {:#x}, newest entry from {}, callchain from {:#x}, sp {:#x}, hw_idx {}",
      start, step.is_call ? "call" : "return", seen.function, step.ip,
      seen.ring.empty() ? "nowhere" : seen.ring[0].from_function, step.interrupt_ip,
      step.stack_pointer.value_or(0), index);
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
  Verdict verdict = open_verdict(rule);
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
  if (percent(verdict.agreeing, verdict.judged) < least_agreeing_percent)
    return concluded(verdict, Verdict::Result::failed, describe_contradiction(*first_against));
  if (rule.finding != nullptr) verdict.finding = rule.finding(observations);
  return verdict;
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

Validation validate_cases(const std::string& folder, const CoreType& type,
                          const Progress& progress) {
  Validation validation{.core_type = type};
  for (const Microbenchmark& benchmark : microbenchmarks()) {
    if (progress) progress(percent(validation.cases.size(), microbenchmarks().size()) / 100);
    // Release 0.1.0 recorded nothing precise.
    if (benchmark.is_precise && !benchmark.has_case_in(type.folder_in(folder))) {
      for (const HardwareRule& rule : precise_rules()) {
        validation.rules.push_back(
            concluded(open_verdict(rule), Verdict::Result::skipped, "its case is not there"));
      }
      continue;
    }
    const Case scored(benchmark.case_in(type.folder_in(folder)));
    const Observations observations(scored);
    validation.machine = perfdata::MachineNames::of(scored.metadata);
    validation.cases.push_back(stitcher_results(scored));
    if (!benchmark.is_precise)
      validation.coverage.push_back(check_coverage(benchmark.name, observations));
    for (const HardwareRule& rule : hardware_rules()) {
      if (rule.benchmark == benchmark.name)
        validation.rules.push_back(check_rule(rule, observations));
    }
  }
  return validation;
}

}  // namespace lbrsim::validators

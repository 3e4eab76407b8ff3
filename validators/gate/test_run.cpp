#include "validators/gate/test_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/process/ordered_jobs.hpp"
#include "base/text/text.hpp"
#include "validators/explain/account.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

std::string operand_for(const std::string& word) {
  return shell_word(word.starts_with('-') ? "./" + word : word);
}

class SuiteTester {
 public:
  explicit SuiteTester(const TestSettings& settings, Baseline baseline)
      : settings_(&settings),
        baseline_(std::move(baseline)),
        examiner_(settings.subject, scratch_directory()) {}

  TestOutcome test(const SuiteEntry& entry, bool is_first, const Progress& heartbeat) {
    const Workbench bench = entry.scenario
                                ? Workbench(*entry.scenario, examiner_.scratch(), heartbeat)
                                : Workbench(entry.word, examiner_.scratch());
    const Case& scored = bench.scored();
    if (scored.truth.samples().empty())
      throw InputError::in_file(entry.word, "has no sample with a truth, so nothing can be tested");
    const Trial trial = examiner_.examine(bench, heartbeat);
    if (trial.score && trial.score->tally.samples() == 0)
      throw InputError::in_file(entry.word, "its truth is not that of its perf.data");
    if (is_first) check_resolver_started(trial);
    TestOutcome outcome{.name = entry.name,
                        .source = scored.info.source,
                        .cpu = scored.info.cpu,
                        .standing = Standing::of(trial)};
    if (trial.score) {
      outcome.samples = trial.score->tally.samples();
      outcome.ring = Standing::of({.score = trial.ring}).scores;
      outcome.warnings = doubts_about(*trial.score);
    }
    if (trial.gives_only_placeholders) {
      outcome.warnings.emplace_back(
          "the tool has a placeholder for every function's name; if it should name them, it has "
          "not found the binaries");
    }
    judge_outcome(trial, outcome);
    if (!outcome.has_passed()) show_failure(entry, bench, outcome, heartbeat);
    return outcome;
  }

 private:
  void judge_outcome(const Trial& trial, TestOutcome& outcome) const {
    const auto before = baseline_.find(outcome.name);
    const Standing& now = outcome.standing;
    if (before != baseline_.end() && (before->second.case_digest == now.case_digest ||
                                      !before->second.is_scored() || !now.is_scored())) {
      Changes changes = changes_since(before->second, trial);
      outcome.complaints = std::move(changes.regressions);
      outcome.improvements = std::move(changes.improvements);
      return;
    }
    if (!settings_->baseline_path.empty()) {
      outcome.warnings.push_back(fmt::format(
          "{}, so it is held against the ring alone; --save brings the baseline up to date",
          before == baseline_.end() ? "it is not in the baseline"
                                    : "its samples are not those of the baseline"));
    }
    for (const Finding& finding : trial.findings) {
      outcome.complaints.push_back(
          {std::string(name_of(finding.fault)), finding.symptom, finding.first_sample});
    }
  }

  void show_failure(const SuiteEntry& entry, const Workbench& bench, TestOutcome& outcome,
                    const Progress& heartbeat) const {
    const Subject& subject = settings_->subject;
    const std::string& baseline = settings_->baseline_path;
    outcome.repeat_command = fmt::format(
        "lbrsim test {} {}{}", operand_for(entry.word), subject.flags(usual_test_timeout_seconds),
        baseline.empty() ? "" : " --baseline " + shell_word(baseline));
    const auto shown = std::ranges::find_if(
        outcome.complaints, [](const Complaint& complaint) { return complaint.sample != 0; });
    if (shown == outcome.complaints.end()) return;
    AccountRequest request{.number = shown->sample};
    if (subject.stitcher.empty()) {
      request.stacks_path = bench.output_path();
    } else {
      request.stitchers = {subject.stitcher};
      request.options = subject.options();
    }
    if (const auto account = account_for_sample(bench.scored(), request, heartbeat))
      outcome.account = format_account(*account, bench.scored().info, false);
    outcome.explain_command = explain_command(entry, shown->sample);
  }

  std::string explain_command(const SuiteEntry& entry, std::uint64_t sample) const {
    const Subject& subject = settings_->subject;
    // The tool's command may have `{}` within quotes, where only a plain word is safe.
    const bool is_plain = shell_word(entry.name) == entry.name && !entry.name.starts_with('-');
    const std::string kept = is_plain ? entry.name + ".case" : "failed.case";
    const std::string folder = entry.scenario ? kept : operand_for(entry.word);
    const std::string making = entry.scenario
                                   ? fmt::format("lbrsim run {} --stitch none -o {} >/dev/null; ",
                                                 operand_for(entry.word), folder)
                                   : "";
    const std::string explaining = fmt::format("lbrsim explain {} --sample {}", folder, sample);
    if (!subject.stitcher.empty()) return making + explaining + " " + subject.flags(0);
    return fmt::format("{}sh -c {} | {} --stacks -", making,
                       shell_word(subject.command_line(folder)), explaining);
  }

  const TestSettings* settings_;
  Baseline baseline_;
  Examiner examiner_;
};

}  // namespace

bool TestRun::has_passed() const { return std::ranges::all_of(outcomes, &TestOutcome::has_passed); }

Baseline TestRun::as_baseline(Baseline earlier) const {
  for (const TestOutcome& outcome : outcomes) earlier[outcome.name] = outcome.standing;
  return earlier;
}

TestRun run_test(const Suite& suite, const Subject& subject, const std::string& baseline_path,
                 Shard shard, unsigned threads, const Progress& progress) {
  TestRun run{{.subject = subject, .baseline_path = baseline_path, .left_out = suite.left_out},
              shard};
  Baseline baseline;
  if (!baseline_path.empty()) {
    baseline = load_baseline(baseline_path);
    run.settings.baseline_digest =
        fmt::format("{:016x}", sim::stable_hash(baseline_json(baseline)));
  }
  std::vector<const SuiteEntry*> own;
  for (const SuiteEntry& entry : suite.entries) {
    if (shard.owns(run.settings.names.size())) own.push_back(&entry);
    run.settings.names.push_back(entry.name);
  }
  SuiteTester tester(run.settings, std::move(baseline));
  const auto work = [&](std::uint64_t job, const Progress& heartbeat) {
    return [&run, outcome = tester.test(*own[job], job == 0, heartbeat)] {
      run.outcomes.push_back(outcome);
      return true;
    };
  };
  const auto watch = [&] { progress(percent(run.outcomes.size(), own.size()) / 100); };
  OrderedJobs{[&](std::uint64_t job) { return job < own.size(); }, work, watch}.run(threads);
  return run;
}

}  // namespace lbrsim::validators

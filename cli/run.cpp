#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/branch_flags.hpp"
#include "cli/common/case_folder.hpp"
#include "cli/common/console.hpp"
#include "cli/common/sampling_flags.hpp"
#include "cli/common/scenario_flags.hpp"
#include "cli/common/scoring.hpp"
#include "sim/machine/machine.hpp"
#include "sim/trace/trace_request.hpp"
#include "validators/score/expectations.hpp"
#include "validators/score/run_summary.hpp"

namespace lbrsim::cli {
namespace {

class RunCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operands("SCENARIO", paths_, "Scenario files, or names from 'lbrsim scenarios'");
    arguments.text("-o,--output", "DIR", output_,
                   "Keep the case here; with several scenarios, one folder each");
    scenario_flags_.declare(arguments);
    sampling_.declare(arguments, "Instructions between samples");
    branches_.declare(arguments);
    scenario_flags_.recording.declare_call_graph(arguments);
    declare_trace_flags(arguments);
    scoring_.declare(arguments);
  }

  ExitCode run() {
    scoring_.check();
    settle_trace();
    // Every file is read before any is run, so that a slip in the last does not waste the others.
    std::vector<sim::Scenario> scenarios;
    for (const std::string& word : paths_) {
      scenarios.push_back(scenario_flags_.load(word));
      // Another mode has other subjects, and the expectations are then not checked anyway.
      if (scenario_flags_.overrides.empty()) validators::validate_expectations(scenarios.back());
    }
    if (!output_.empty() && scenarios.size() > 1) check_shared_output(scenarios);
    defer_interrupts();
    for (sim::Scenario& scenario : scenarios) {
      if (&scenario != scenarios.data() && !scoring_.prints_json()) print("\n");
      run_one(scenario);
    }
    if (scenarios.size() > 1 && scoring_.prints_json()) tell(summary_.tally());
    if (scenarios.size() > 1 && !scoring_.prints_json()) print("\n" + summary_.text());
    return summary_.has_passed() ? ExitCode::success : ExitCode::check_failed;
  }

 private:
  void declare_trace_flags(Arguments& arguments) {
    arguments.choice("--trace", "trace", {"bts", "pt", "pt-cpu", "pt-cpu-wide"},
                     "Record every branch in place of the LBR, and score the thread stacks",
                     [this](std::size_t kind) {
                       using enum perfdata::SwitchRecords;
                       trace_.emplace().kind =
                           kind == 0 ? perfdata::TraceKind::bts : perfdata::TraceKind::intel_pt;
                       trace_->switches = std::array{none, none, of_threads, of_cpus}.at(kind);
                     });
    arguments.count("--trace-buffer", buffer_branches_, 1, 10'000'000,
                    "Branches in each buffer of the trace (default: 100,000)");
    arguments.count("--trace-gap", lost_branches_, 1, sim::forever,
                    "Lose this many branches of the trace, again and again");
    arguments.count("--trace-gap-every", kept_branches_, 1, sim::forever,
                    "Branches that are kept between two gaps (default: 10,000)");
  }

  void settle_trace() {
    if (kept_branches_ && !lost_branches_) throw InputError("--trace-gap-every needs --trace-gap");
    if (!trace_) {
      if (buffer_branches_ || lost_branches_)
        throw InputError("--trace-buffer and --trace-gap need --trace");
      return;
    }
    if (scenario_flags_.recording.is_given()) {
      throw InputError(
          "a trace has no samples for --precise, --call-graph, --anchor-every, --ring-depth and "
          "--kernel-quirks");
    }
    if (branches_.is_given())
      throw InputError("a trace has no samples for --branch-period, -j and -g");
    trace_->buffer_branches = buffer_branches_.value_or(trace_->buffer_branches);
    trace_->lost_branches = lost_branches_.value_or(0);
    trace_->kept_branches = kept_branches_.value_or(trace_->kept_branches);
  }

  void check_shared_output(const std::vector<sim::Scenario>& scenarios) const {
    if (std::filesystem::exists(output_ + "/" + sim::case_file::info)) {
      throw InputError::in_file(
          output_, "is one case's folder; several scenarios need a folder for their cases");
    }
    std::set<std::string> names;
    for (const sim::Scenario& scenario : scenarios) {
      if (names.insert(scenario.name()).second) continue;
      throw InputError::in_file(
          scenario.path,
          fmt::format("another scenario is also named '{}', and they would share a folder",
                      scenario.name()));
    }
  }

  /// Returns false if the scenario is no longer the one that its expectations describe.
  bool apply_overrides(sim::Scenario& scenario) const {
    const auto settings = [&] {
      return std::tuple(scenario.cpu, scenario.samples, scenario.sampling);
    };
    const auto before = settings();
    branches_.apply_to(scenario.sampling, sampling_, scenario_flags_.recording);
    scenario_flags_.apply_to(scenario);
    return scenario.overrides.empty() && settings() == before;
  }

  sim::SimulationSummary simulate(const sim::Scenario& scenario, const std::string& folder) const {
    ProgressLine progress("simulating " + scenario.name());
    return trace_ ? sim::simulate_trace(scenario, *trace_, folder, progress.callback())
                  : sim::simulate(scenario, folder, progress.callback());
  }

  void run_one(sim::Scenario& scenario) {
    const bool is_as_written = apply_overrides(scenario);
    if (!trace_) {
      scenario_flags_.recording.warn_of_idle_flags(sampling_, scenario.sampling);
      scoring_.check_before_recording(scenario.sampling.has_lbr_call_stacks(),
                                      scenario.sampling.mode == sim::LbrMode::branches);
    }
    const CaseFolder folder(paths_.size() > 1 && !output_.empty() ? output_ + "/" + scenario.name()
                                                                  : output_);
    const std::uint64_t samples = simulate(scenario, folder.path()).samples;
    if (samples < scenario.samples) {
      warn({fmt::format("{}: the program exited after {} of {} samples", scenario.path,
                        with_separators(samples), with_separators(scenario.samples))});
    }
    const validators::Case scored(folder.path());
    const validators::Results results = scoring_.score(scored);
    const std::string prefix = paths_.size() > 1 ? scenario.name() + ": " : "";
    const bool passes_checks = scoring_.conclude(scored, results, prefix) == ExitCode::success;
    // Expectations are about the LBR.
    const bool has_expectations = !scenario.expectations.empty() && !trace_;
    if (has_expectations && !is_as_written)
      tell(scenario.path + ": expectations not checked, since the flags change the scenario");
    const bool is_as_expected =
        !has_expectations || !is_as_written || meets_expectations(scenario, scored, results);
    summary_.add(results, passes_checks && is_as_expected);
  }

  bool meets_expectations(const sim::Scenario& scenario, const validators::Case& scored,
                          const validators::Results& results) const {
    const auto failures = validators::failed_expectations(
        scenario, scored,
        scoring_.has_default_resolver() ? results.scores : std::vector<validators::Score>());
    for (const std::string& failure : failures) tell(failure);
    if (failures.empty()) return true;
    tell(fmt::format("to repeat this and keep the case: lbrsim run {} --seed {} -o {}",
                     shell_word(scenario.path), scenario.seed,
                     shell_word(scenario.name() + ".case")));
    return false;
  }

  std::vector<std::string> paths_;
  std::string output_;
  ScenarioFlags scenario_flags_;
  SamplingFlags sampling_;
  BranchFlags branches_;
  std::optional<sim::TraceRequest> trace_;
  std::optional<std::uint64_t> buffer_branches_;
  std::optional<std::uint64_t> lost_branches_;
  std::optional<std::uint64_t> kept_branches_;
  Scoring scoring_;
  validators::RunSummary summary_;
};

}  // namespace

Action declare_run(Arguments& arguments) { return declare_command<RunCommand>(arguments); }

}  // namespace lbrsim::cli

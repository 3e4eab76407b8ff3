#include "validators/fuzz/search.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/process/ordered_jobs.hpp"
#include "sim/generator/generator.hpp"
#include "validators/fuzz/shrink.hpp"
#include "validators/fuzz/subject.hpp"

namespace lbrsim::validators {
namespace {

/// A search makes and removes thousands of tiny files, and on a disk it mostly waits for that.
std::string folder_for_small_cases() {
  const char* in_memory = "/dev/shm";
  const bool is_chosen = std::getenv("TMPDIR") != nullptr;
  return is_chosen || ::access(in_memory, W_OK | X_OK) != 0 ? scratch_directory() : in_memory;
}

/// A mistake in the command line is no find.
void check_resolver_is_usable(const Trial& on_simplest) {
  check_resolver_started(on_simplest);
  if (const Finding& finding = on_simplest.findings.front(); finding.fault == Fault::bad_output) {
    throw InputError("even for the simplest program, the resolver " + finding.symptom +
                     "\n  It must print 'perf script' text or JSON Lines to standard output");
  }
}

std::string scenario_of_find(const sim::GeneratedProgram& program, const Trial& trial,
                             const FuzzSettings& settings, std::uint64_t number) {
  std::string text =
      fmt::format("format: 1\nabout: Shrunk from program {} of lbrsim fuzz --seed {}.\n{}", number,
                  settings.seed, sim::to_yaml(program));
  // An expectation is of a stitcher at its usual confidence.
  if (settings.subject.stitcher.empty() || settings.subject.min_confidence || !trial.score)
    return text;
  // So that `run` fails on it until the stitcher is mended.
  const std::uint64_t excused = trial.score->wrong_as_recorded;
  return text + fmt::format("expect:\n  {}: {{wrong: {}{}}}\n", settings.subject.stitcher,
                            excused == 0 ? "" : "..", excused);
}

/// A tool may fail only on its thousandth sample, or once a buffer is full.
constexpr std::uint64_t long_run_factor = 25;

bool gets_long_run(const sim::GeneratedProgram& program, std::uint64_t number) {
  // Only a period keeps the work for each sample small.
  return number % 3 == 0 && program.settings.period != 0;
}

bool fails_with(const Trial& trial, Fault fault) {
  return !trial.findings.empty() && trial.findings.front().fault == fault;
}

class FuzzSearch {
 public:
  FuzzSearch(FuzzRun& run, std::optional<double> seconds)
      : run_(&run), seconds_(seconds), examiner_(run.settings.subject, folder_for_small_cases()) {}

  void run(unsigned threads, const Progress& progress,
           const std::function<void(const Find&)>& on_find) {
    const auto work = [&](std::uint64_t position, const Progress& heartbeat) {
      return [&, attempt = attempt_at(position, heartbeat)] {
        if (attempt.has_failed) run_->failing.push_back(run_->program_at(run_->tried));
        ++run_->tried;
        if (attempt.find && run_->keep(*attempt.find)) on_find(run_->finds.back());
        return !run_->has_enough_finds();
      };
    };
    OrderedJobs{[&](std::uint64_t position) { return share_done(position) < 1; }, work,
                [&] { progress(share_done(run_->tried)); }}
        .run(threads);
  }

 private:
  using Patience = Examiner::Patience;

  struct Attempt {
    bool has_failed = false;
    std::optional<Find> find;
  };

  double elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  double share_done(std::uint64_t position) const {
    const auto programs = run_->settings.programs;
    const double of_programs =
        programs ? static_cast<double>(run_->program_at(position)) / static_cast<double>(*programs)
                 : 0;
    return std::min(1.0, std::max(of_programs, seconds_ ? elapsed_seconds() / *seconds_ : 0));
  }

  Attempt attempt_at(std::uint64_t position, const Progress& heartbeat) {
    const FuzzSettings& settings = run_->settings;
    const std::uint64_t number = run_->program_at(position);
    const bool is_of_other_tool = settings.subject.stitcher.empty();
    // A tool that always hangs then costs one timeout in all.
    if (is_of_other_tool) examiner_.on_simplest(heartbeat);
    sim::GeneratedProgram program = sim::generate_program(settings.seed, number, settings.features);
    Trial trial = try_program(program, heartbeat);
    if (trial.findings.empty() && is_of_other_tool && gets_long_run(program, number)) {
      program.settings.samples *= long_run_factor;
      trial = try_program(program, heartbeat);
    }
    if (trial.findings.empty()) return {};
    if (settings.max_finds > 0) return {true, shrunk(program, trial, number, heartbeat)};
    if (position == 0) check_resolver_started(trial);
    return {true};
  }

  Trial try_program(const sim::GeneratedProgram& program, const Progress& heartbeat,
                    Patience patience = Patience::full) {
    return try_scenario(examiner_, sim::parse_scenario(sim::to_yaml(program), "program.yaml"),
                        heartbeat, patience);
  }

  Find shrunk(const sim::GeneratedProgram& original, const Trial& first, std::uint64_t number,
              const Progress& heartbeat) {
    const Fault fault = first.findings.front().fault;
    Trial latest = first;
    bool is_out_of_time = false;
    const auto still_fails = [&](const sim::GeneratedProgram& variant, Patience patience) {
      is_out_of_time = seconds_ && elapsed_seconds() > *seconds_ + shrink_grace_seconds;
      Trial trial = is_out_of_time ? Trial{} : try_program(variant, heartbeat, patience);
      if (!fails_with(trial, fault)) return false;
      latest = std::move(trial);
      return true;
    };
    const auto shrink_with = [&](Patience patience) {
      return shrink(original, [&](const auto& variant) { return still_fails(variant, patience); });
    };
    // Every step towards a smaller hang costs a timeout, so a short one is tried first.
    const bool is_hang = fault == Fault::hang;
    sim::GeneratedProgram program = shrink_with(is_hang ? Patience::short_cut : Patience::full);
    if (is_hang && !fails_with(try_program(program, heartbeat), fault)) {
      latest = first;
      program = shrink_with(Patience::full);
    }
    const bool is_simplest = program == simplest_program();
    if (is_simplest) check_resolver_is_usable(latest);
    return {.program = number,
            .fault = fault,
            .features = sim::Features::of(program),
            .symptom = latest.findings.front().symptom,
            .scenario = scenario_of_find(program, latest, run_->settings, number),
            .is_simplest = is_simplest,
            .is_fully_shrunk = !is_out_of_time};
  }

  FuzzRun* run_;
  std::optional<double> seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Examiner examiner_;
};

}  // namespace

void search_for_finds(FuzzRun& run, std::optional<double> seconds, unsigned threads,
                      const Progress& progress, const std::function<void(const Find&)>& on_find) {
  FuzzSearch(run, seconds).run(threads, progress, on_find);
}

}  // namespace lbrsim::validators

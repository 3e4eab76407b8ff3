#include "validators/fuzz/search.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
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
void check_resolver_is_usable(const Failure& on_simplest) {
  constexpr int not_executable = 126;
  constexpr int not_found = 127;
  if (on_simplest.exit_code == not_found)
    throw UnavailableError("the resolver is not there; the shell " + on_simplest.symptom);
  if (on_simplest.exit_code == not_executable)
    throw InputError("the resolver cannot be run; the shell " + on_simplest.symptom);
  if (on_simplest.fault == Fault::bad_output) {
    throw InputError("even for the simplest program, the resolver " + on_simplest.symptom +
                     "\n  It must print 'perf script' text or JSON Lines to standard output");
  }
}

std::string scenario_of_find(const sim::GeneratedProgram& program, const Failure& failure,
                             const FuzzSettings& settings, std::uint64_t number) {
  std::string text =
      fmt::format("format: 1\nabout: Shrunk from program {} of lbrsim fuzz --seed {}.\n{}", number,
                  settings.seed, sim::to_yaml(program));
  if (settings.stitcher.empty()) return text;
  // So that `run` fails on it until the stitcher is mended.
  return text + fmt::format("expect:\n  {}: {{wrong: {}{}}}\n", settings.stitcher,
                            failure.wrong_in_lbr == 0 ? "" : "..", failure.wrong_in_lbr);
}

class FuzzSearch {
 public:
  FuzzSearch(FuzzRun& run, std::optional<double> seconds, const Progress& progress)
      : run_(&run),
        seconds_(seconds),
        subject_(run.settings, folder_for_small_cases(),
                 [this, &progress](double) { progress(share_done()); }) {}

  void run(const std::function<void(const Find&)>& on_find) {
    const FuzzSettings& settings = run_->settings;
    while (!run_->has_enough_finds() && share_done() < 1) {
      const std::uint64_t number = run_->next_program();
      const sim::GeneratedProgram program =
          sim::generate_program(settings.seed, number, settings.features);
      if (const auto failure = try_program(program)) {
        const bool is_new = run_->keep(shrunk(program, *failure, number));
        run_->failing.push_back(number);
        if (is_new) on_find(run_->finds.back());
      }
      ++run_->tried;
    }
  }

 private:
  double elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  double share_done() const {
    const auto programs = run_->settings.programs;
    const double of_programs =
        programs ? static_cast<double>(run_->next_program()) / static_cast<double>(*programs) : 0;
    return std::min(1.0, std::max(of_programs, seconds_ ? elapsed_seconds() / *seconds_ : 0));
  }

  std::optional<Failure> try_program(const sim::GeneratedProgram& program,
                                     Subject::Patience patience = Subject::Patience::full) {
    return subject_.try_on(sim::parse_scenario(sim::to_yaml(program), "program.yaml"), patience);
  }

  Find shrunk(const sim::GeneratedProgram& original, const Failure& first, std::uint64_t number) {
    const bool is_hang = first.fault == Fault::hang;
    Failure failure = first;
    bool is_out_of_time = false;
    const auto still_fails = [&](const sim::GeneratedProgram& variant, Subject::Patience patience) {
      is_out_of_time = seconds_ && elapsed_seconds() > *seconds_ + shrink_grace_seconds;
      const auto found = is_out_of_time ? std::nullopt : try_program(variant, patience);
      if (!found || found->fault != first.fault) return false;
      failure = *found;
      return true;
    };
    const auto shrink_with = [&](Subject::Patience patience) {
      return shrink(original, [&](const auto& variant) { return still_fails(variant, patience); });
    };
    // Every step towards a smaller hang costs a timeout, so a short one is tried first.
    sim::GeneratedProgram program =
        shrink_with(is_hang ? Subject::Patience::short_cut : Subject::Patience::full);
    if (is_hang && try_program(program).value_or(Failure{}).fault != Fault::hang) {
      failure = first;
      program = shrink_with(Subject::Patience::full);
    }
    const bool is_simplest = program == simplest_program();
    if (is_simplest) check_resolver_is_usable(failure);
    return {.program = number,
            .fault = failure.fault,
            .features = sim::Features::of(program),
            .symptom = failure.symptom,
            .scenario = scenario_of_find(program, failure, run_->settings, number),
            .is_simplest = is_simplest,
            .is_fully_shrunk = !is_out_of_time};
  }

  FuzzRun* run_;
  std::optional<double> seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Subject subject_;
};

}  // namespace

void search_for_finds(FuzzRun& run, std::optional<double> seconds, const Progress& progress,
                      const std::function<void(const Find&)>& on_find) {
  FuzzSearch(run, seconds, progress).run(on_find);
}

}  // namespace lbrsim::validators

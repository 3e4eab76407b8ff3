#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "replay/resolver_options.hpp"
#include "sim/scenario/scenario.hpp"
#include "validators/sweep/plan.hpp"
#include "validators/sweep/run.hpp"

namespace lbrsim::validators {

/// A scenario file with a plan for it: what makes a sweep's runs.
class Experiment {
 public:
  /// `request` gives the axes, the seeds and the stitchers. Throws an InputError if an axis names
  /// nothing that can be varied.
  Experiment(std::string path, SweepPlan request);

  const SweepPlan& plan() const { return plan_; }
  /// About axes that do less than their names suggest.
  std::vector<std::string> notes() const;

  /// Reads the scenario at the point of each run, so that a bad value is found before any starts.
  void check(const std::vector<std::uint64_t>& runs, const Progress& progress = {}) const;

  /// Makes the runs, each in a process of its own and `workers` at a time. `take` gets them as they
  /// finish. The first failure ends them all, with an InputError that names its point and seed.
  void run(const std::vector<std::uint64_t>& runs, unsigned workers,
           const std::function<void(SweepRun)>& take, const Progress& progress = {}) const;

 private:
  struct Setup {
    sim::Scenario scenario;
    replay::ResolverOptions options;
  };

  void name_axes();
  Setup set_up(std::uint64_t point) const;
  SweepRun make_run(std::uint64_t number, const std::string& folder) const;

  std::string path_;
  std::string text_;
  /// What the scenario takes; any other axis is a flag of the resolver.
  std::vector<std::string> scenario_names_;
  SweepPlan plan_;
};

}  // namespace lbrsim::validators

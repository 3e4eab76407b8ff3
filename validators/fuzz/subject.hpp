#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/progress.hpp"
#include "sim/scenario/scenario.hpp"
#include "validators/fuzz/run.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

struct Failure {
  Fault fault = Fault::wrong_frame;
  /// What the subject does, as in "adds a wrong frame to 1 of 2 samples".
  std::string symptom;
  /// The wrong samples that are the ring's doing, not the subject's.
  std::uint64_t wrong_in_lbr = 0;
  /// An outside resolver's.
  int exit_code = 0;
};

/// The stitcher or the outside resolver that is being fuzzed.
class Subject {
 public:
  /// `heartbeat` is called many times a second, and cancels by throwing.
  Subject(FuzzSettings settings, const std::string& scratch_folder, Progress heartbeat)
      : settings_(std::move(settings)),
        scratch_prefix_(scratch_folder + "/lbrsim-"),
        heartbeat_(std::move(heartbeat)) {}

  enum class Patience : std::uint8_t {
    /// The whole timeout.
    full,
    /// Some multiple of the longest that the resolver has needed so far.
    short_cut,
  };

  /// Simulates the scenario, and scores the subject's answers. Nothing if it passes.
  std::optional<Failure> try_on(const sim::Scenario& scenario, Patience patience = Patience::full);

 private:
  std::optional<Failure> try_resolver(const Case& scored, Patience patience);

  FuzzSettings settings_;
  std::string scratch_prefix_;
  Progress heartbeat_;
  std::chrono::duration<double> longest_run_{};
};

}  // namespace lbrsim::validators

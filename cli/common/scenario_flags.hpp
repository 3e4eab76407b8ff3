#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/arguments.hpp"
#include "cli/common/sampling_flags.hpp"
#include "sim/scenario/parameters.hpp"

namespace lbrsim::cli {

/// What `run` and `top` can change in a scenario: --cpu, --seed, --samples and --set, and how it
/// is recorded.
struct ScenarioFlags {
  const sim::CpuModel* cpu = nullptr;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> samples;
  std::vector<sim::Override> overrides;
  /// Its --call-graph is the command's to declare.
  RecordingFlags recording;

  void declare(Arguments& arguments);
  bool is_given() const { return cpu != nullptr || seed || samples || !overrides.empty(); }

  /// `word` is a file, or the name of a shipped scenario. Only --set has acted on the result.
  sim::Scenario load(const std::string& word) const;
  /// The others.
  void apply_to(sim::Scenario& scenario) const;
};

}  // namespace lbrsim::cli

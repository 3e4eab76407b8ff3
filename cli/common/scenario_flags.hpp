#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/arguments.hpp"
#include "sim/scenario/parameters.hpp"

namespace lbrsim::cli {

/// What `run` and `top` can change in a scenario: --cpu, --seed, --samples and --set.
struct ScenarioFlags {
  const sim::CpuModel* cpu = nullptr;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> samples;
  std::vector<sim::Override> overrides;

  void declare(Arguments& arguments);
  bool is_given() const { return cpu != nullptr || seed || samples || !overrides.empty(); }

  /// `word` is a file, or the name of a shipped scenario. Only --set has acted on the result.
  sim::Scenario load(const std::string& word) const;
  /// The other three.
  void apply_to(sim::Scenario& scenario) const;
};

}  // namespace lbrsim::cli

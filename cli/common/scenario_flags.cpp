#include "cli/common/scenario_flags.hpp"

#include "cli/common/sampling_flags.hpp"
#include "sim/scenario/catalog.hpp"

namespace lbrsim::cli {

void ScenarioFlags::declare(Arguments& arguments) {
  declare_cpu(arguments, cpu, "Run the scenario on this CPU model");
  arguments.count("--seed", seed, 0, sim::forever, "Run the scenario with this seed");
  arguments.count("--samples", samples, 1, sim::limits::samples,
                  "End the scenario after this many samples");
  arguments.option(
      "--set", "NAME=VALUE", "Give a parameter or a setting of the scenario another value",
      [this](const std::string& text) { overrides.push_back(sim::Override::parse(text)); });
}

sim::Scenario ScenarioFlags::load(const std::string& word) const {
  return sim::load_scenario(sim::find_scenario(word), overrides);
}

void ScenarioFlags::apply_to(sim::Scenario& scenario) const {
  if (cpu != nullptr) scenario.cpu = cpu;
  scenario.seed = seed.value_or(scenario.seed);
  scenario.samples = samples.value_or(scenario.samples);
}

}  // namespace lbrsim::cli

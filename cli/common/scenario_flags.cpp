#include "cli/common/scenario_flags.hpp"

#include <algorithm>

#include "cli/common/console.hpp"
#include "sim/scenario/catalog.hpp"

namespace lbrsim::cli {
namespace {

bool keeps_a_frame_pointer(const sim::Binary& binary) {
  return std::ranges::any_of(binary.functions, [&](const sim::Function& function) {
    return function.frame_pointer.value_or(binary.frame_pointer) == sim::FramePointer::kept;
  });
}

}  // namespace

void ScenarioFlags::declare(Arguments& arguments) {
  declare_cpu(arguments, cpu, "Run the scenario on this CPU model");
  arguments.count("--seed", seed, 0, sim::forever, "Run the scenario with this seed");
  arguments.count("--samples", samples, 1, sim::limits::samples,
                  "End the scenario after this many samples");
  arguments.option(
      "--set", "NAME=VALUE", "Give a parameter or a setting of the scenario another value",
      [this](const std::string& text) { overrides.push_back(sim::Override::parse(text)); });
  recording.declare(arguments);
  recording.declare_ring_depth(arguments);
}

sim::Scenario ScenarioFlags::load(const std::string& word) const {
  return sim::load_scenario(sim::find_scenario(word), overrides);
}

void ScenarioFlags::apply_to(sim::Scenario& scenario) const {
  if (cpu != nullptr) scenario.cpu = cpu;
  scenario.seed = seed.value_or(scenario.seed);
  scenario.samples = samples.value_or(scenario.samples);
  recording.apply_to(scenario.sampling);
  if (recording.call_graph == sim::CallGraph::frame_pointers &&
      std::ranges::none_of(scenario.programs, keeps_a_frame_pointer) &&
      std::ranges::none_of(scenario.libraries, keeps_a_frame_pointer)) {
    warn({scenario.path +
          ": no function is set to keep a frame pointer; try --set frame_pointer=kept"});
  }
}

}  // namespace lbrsim::cli

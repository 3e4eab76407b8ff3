#include "validators/hardware/observations.hpp"

#include <algorithm>

#include "base/text/numbers.hpp"
#include "binary/code/instruction.hpp"
#include "replay/capture/replay.hpp"

namespace lbrsim::validators {
namespace {

const sim::CpuModel* model_of_recorded_cpu(const perfdata::Metadata& metadata) {
  const std::string generation = metadata.generation();
  // These have the LBR of a generation that has a model.
  if (generation == "broadwell") return &sim::cpu_model("haswell");
  if (generation == "granite_rapids") return &sim::cpu_model("arch-lbr");
  if (generation.ends_with("_hybrid")) return &sim::cpu_model("hybrid");
  const auto models = sim::cpu_models();
  const auto model = std::ranges::find(models, generation, &sim::CpuModel::pmu_name);
  return model == models.end() ? nullptr : &*model;
}

std::string observed_function(std::uint64_t address, replay::Replay& replay) {
  return replay.locations().function_at(replay.resolver().locate(Address{address})).name;
}

binary::Flow observed_flow(std::uint64_t address, replay::Replay& replay) {
  const replay::LocationId id = replay.resolver().locate(Address{address});
  const auto place = replay.locations().describe(id).link_address;
  binary::Module* module = replay.locations()[id].module;
  if (!place || module == nullptr || module->code() == nullptr) return binary::Flow::next;
  return binary::decode_instruction(module->code()->bytes_at(*place), raw(*place))
      .value_or(binary::Instruction{})
      .flow;
}

std::optional<LadderStep> ladder_step_of(const perfdata::Sample& sample, replay::Replay& replay) {
  const auto level = ladder_level(observed_function(sample.ip, replay));
  if (!level) return std::nullopt;
  const binary::Flow flow = observed_flow(sample.ip, replay);
  const bool is_call = flow == binary::Flow::call;
  if (!is_call && (flow != binary::Flow::ret || level == 0)) return std::nullopt;
  LadderStep step{.ip = sample.ip,
                  .is_marked_exact = sample.exact_ip,
                  .is_call = is_call,
                  .level_after = *level + (is_call ? 1 : -1),
                  .stack_pointer = sample.user_register(perfdata::UserRegister::sp)};
  const auto marker = std::ranges::find(sample.callchain, PERF_CONTEXT_USER);
  if (sample.callchain.end() - marker >= 2) {
    step.interrupt_ip = marker[1];
    step.interrupt_level = ladder_level(observed_function(step.interrupt_ip, replay));
  }
  return step;
}

}  // namespace

std::optional<int> ladder_level(std::string_view function) {
  constexpr std::string_view stem = "rung";
  if (!function.starts_with(stem) || function.size() != stem.size() + 1) return std::nullopt;
  return parse_number<int>(function.substr(stem.size()));
}

std::size_t Observation::true_entries() const {
  std::size_t count = 0;
  while (count < std::min(ring.size(), truth.size()) &&
         Address{ring[count].branch.from} == truth[count]) {
    ++count;
  }
  return count;
}

Observations::Observations(const Case& observed) {
  replay::Replay replay(observed.capture, {});
  const perfdata::Metadata& metadata = replay.reader().metadata();
  event = metadata.events.at(0);
  ring_depth = metadata.lbr_depth(event).value_or(0);
  cpu = model_of_recorded_cpu(metadata);
  while (const replay::ResolvedSample* resolved = replay.next()) {
    const perfdata::Sample& sample = *resolved->sample;
    Observation seen{.number = ++samples, .hw_index = sample.hw_index};
    const sim::TrueSample* truth = observed.truth.find(sample.tid, sample.time);
    if (truth == nullptr) ++unscored;
    seen.function = observed_function(sample.ip, replay);
    if (const auto step = ladder_step_of(sample, replay)) {
      seen.step = *step;
    } else if (truth != nullptr && seen.function.starts_with("spin")) {
      observed.truth.copy_sites(truth->stack, seen.truth);
    } else {
      continue;
    }
    for (const perfdata::Branch& branch : sample.branches) {
      seen.ring.push_back(
          {branch, observed_function(branch.from, replay), observed_function(branch.to, replay)});
    }
    deepest = std::max(deepest, seen.truth.size());
    spins.push_back(std::move(seen));
  }
}

}  // namespace lbrsim::validators

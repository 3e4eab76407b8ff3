#include "validators/hardware/observations.hpp"

#include <algorithm>

#include "replay/capture/replay.hpp"

namespace lbrsim::validators {
namespace {

const sim::CpuModel* model_of_recorded_cpu(const perfdata::Metadata& metadata) {
  const auto models = sim::cpu_models();
  const auto model = std::ranges::find(models, metadata.generation(), &sim::CpuModel::pmu_name);
  return model == models.end() ? nullptr : &*model;
}

}  // namespace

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
  const auto function_at = [&](std::uint64_t address) {
    return replay.locations().function_at(replay.resolver().locate(Address{address})).name;
  };
  while (const replay::ResolvedSample* resolved = replay.next()) {
    const perfdata::Sample& sample = *resolved->sample;
    Observation seen{.number = ++samples, .hw_index = sample.hw_index};
    const sim::TrueSample* truth = observed.truth.find(sample.tid, sample.time);
    if (truth == nullptr) {
      ++unscored;
      continue;
    }
    seen.function = function_at(raw(truth->ip));
    if (!seen.function.starts_with("spin")) continue;
    observed.truth.copy_sites(truth->stack, seen.truth);
    for (const perfdata::Branch& branch : sample.branches) {
      seen.ring.push_back({branch, function_at(branch.from), function_at(branch.to)});
    }
    deepest = std::max(deepest, seen.truth.size());
    spins.push_back(std::move(seen));
  }
}

}  // namespace lbrsim::validators

#include <benchmark/benchmark.h>

#include "base/files/folder.hpp"
#include "replay/capture/replay.hpp"
#include "sim/machine/machine.hpp"

namespace lbrsim::test {
namespace {

sim::Scenario shipped_scenario(const std::string& name) {
  return sim::load_scenario(LBRSIM_SOURCE "/scenarios/" + name + ".yaml");
}

/// The whole simulation, files included, of a scenario that does little but call and return.
void model(benchmark::State& state, const std::string& text) {
  const sim::Scenario scenario = sim::parse_scenario(text, "benchmark.yaml");
  const TemporaryFolder folder;
  double events = 0;
  while (state.KeepRunning())
    events += static_cast<double>(sim::simulate(scenario, folder / "case").calls_and_returns);
  state.counters["calls_and_returns"] = benchmark::Counter(events, benchmark::Counter::kIsRate);
}

void resolver(benchmark::State& state, const std::string& stitcher) {
  const TemporaryFolder folder;
  sim::simulate(shipped_scenario("deep"), folder / "case");
  double samples = 0;
  while (state.KeepRunning()) {
    replay::Replay replay(perfdata::Source(folder / "case"), {.stitcher = stitcher});
    while (replay.next() != nullptr) ++samples;
  }
  state.counters["samples"] = benchmark::Counter(samples, benchmark::Counter::kIsRate);
}

BENCHMARK_CAPTURE(model, chain, R"(
sampling: {period: 100_000, samples: 500}
entry: f1
chains: {f: {length: 43}}
)")
    ->Unit(benchmark::kMillisecond);

BENCHMARK_CAPTURE(model, random_graph, R"(
sampling: {period: 1e6, samples: 500}
entry: g
graphs: {g: {functions: 2000, layers: 60, branching: 1.35}}
)")
    ->Unit(benchmark::kMillisecond);

BENCHMARK_CAPTURE(resolver, none, "none")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(resolver, perf, "perf")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace lbrsim::test

// Each of these grows one dimension of a capture, and reports the CPU time and the peak memory of a
// folded report. Time must grow in step with the size, and memory only with what is distinct.

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "base/files/folder.hpp"
#include "base/process/subprocess.hpp"
#include "perfdata/write/writer.hpp"
#include "replay/capture/replay.hpp"
#include "replay/export/exports.hpp"
#include "replay/report/background_profiler.hpp"
#include "sim/cpu/lbr_driver.hpp"
#include "sim/machine/machine.hpp"
#include "validators/score/cost.hpp"

namespace lbrsim::test {
namespace {

void fold(const std::string& path, const std::string& stitcher) {
  replay::Replay replay(perfdata::Source(path), {.stitcher = stitcher});
  replay::Profiles profiles(false);
  replay::BackgroundProfiler profiler(profiles);
  while (const replay::ResolvedSample* sample = replay.next()) profiler.add(*sample);
  profiler.finish();
  OutputFile output("/dev/null");
  replay::write_folded({profiles.events.at(0), profiles.tasks, replay.locations(), {}}, false,
                       output);
}

void report_cost(benchmark::State& state, const std::function<void()>& job) {
  while (state.KeepRunning()) {
    const validators::Cost cost = validators::measure_cost(job);
    state.SetIterationTime(cost.cpu_seconds);
    state.counters["peak_MB"] = static_cast<double>(cost.peak_bytes) / 1e6;
  }
}

/// Writes samples without a program behind them: stack `number` is eight calls in mapping `number`.
class SyntheticCapture {
 public:
  SyntheticCapture(const std::string& path, bool is_pipe)
      : driver_(sim::cpu_model("skylake"), {.pipe = is_pipe}), writer_(path, driver_.metadata(1)) {}

  void map(std::uint64_t number) {
    const std::string name = fmt::format("/library-{}.so", number);
    writer_.write(perfdata::Mmap{stamp(), false, true, start_of(number), mapping_bytes, 0, name});
  }

  void sample(std::uint64_t number) {
    sim::Lbr lbr(32, sim::LbrMode::call_stack);
    const Address start{start_of(number)};
    for (std::uint64_t call = 1; call <= 8; ++call)
      lbr.record({start + 64 * call, start + 64 * call + 32, sim::BranchType::call});
    writer_.write(driver_.make_sample(stamp(), sim::SampleFacts::at_once({{start, {}, &lbr}})));
    if (time_ % 1024 == 0) writer_.end_round();
  }

  void finish() { writer_.finish(); }

 private:
  static constexpr std::uint64_t mapping_bytes = 4096;
  static std::uint64_t start_of(std::uint64_t number) { return (number + 16) * mapping_bytes; }
  perfdata::Stamp stamp() { return {1, 1, ++time_, 0}; }

  sim::LbrDriver driver_;
  perfdata::Writer writer_;
  std::uint64_t time_ = 0;
};

void samples_of_1000_stacks(benchmark::State& state, bool is_pipe) {
  constexpr std::uint64_t stack_count = 1000;
  const TemporaryFolder folder;
  const std::string path = folder / "perf.data";
  SyntheticCapture capture(path, is_pipe);
  for (std::uint64_t number = 0; number < stack_count; ++number) capture.map(number);
  sim::Random random(1, "stacks");
  for (auto left = state.range(); left > 0; --left) capture.sample(random.below(stack_count));
  capture.finish();
  report_cost(state, [&] {
    const std::string fifo = folder / "pipe";
    std::optional<Subprocess> sender;
    if (is_pipe && ::mkfifo(fifo.c_str(), 0600) == 0)
      sender.emplace(std::vector<std::string>{"cp", path, fifo});
    fold(is_pipe ? fifo : path, "perf");
  });
}

void mappings(benchmark::State& state, const std::string& stitcher) {
  const TemporaryFolder folder;
  SyntheticCapture capture(folder / "perf.data", false);
  sim::Random random(1, "mappings");
  for (std::uint64_t number = 0; number < static_cast<std::uint64_t>(state.range()); ++number) {
    capture.map(number);
    // A program that loads and unloads code maps over what it had.
    if (number % 10 == 9) capture.map(random.below(number));
    for (int count = 0; count < 4; ++count) capture.sample(random.below(number + 1));
  }
  capture.finish();
  report_cost(state, [&] { fold(folder / "perf.data", stitcher); });
}

void report_cost_of_scenario(benchmark::State& state, const std::string& text,
                             const std::string& stitcher) {
  const TemporaryFolder folder;
  sim::simulate(sim::parse_scenario(text, "benchmark.yaml"), folder / "case");
  report_cost(state, [&] { fold(folder / "case", stitcher); });
}

void live_threads(benchmark::State& state, const std::string& stitcher) {
  report_cost_of_scenario(state,
                          fmt::format(R"(
sampling: {{period: manual, samples: {}, stack_pointer: true}}
machine: {{time_slice: 200}}
functions:
  main: [{{thread: work, count: {}}}, join]
  work: [{{loop: forever, do: [call: f1]}}]
chains: {{f: {{length: 43, down: {{31: [sample]}}, leaf: [sample]}}}}
)",
                                      20 * state.range(), state.range()),
                          stitcher);
}

/// Sampled every 25 calls on the way down, so that the stitched stacks are as deep as the true
/// ones. Ten times the depth is then a hundred times the frames.
void depth(benchmark::State& state, const std::string& stitcher) {
  const std::string text = fmt::format(R"(
sampling: {{period: 2500, jitter: 0, samples: {}, stack_pointer: true}}
functions:
  main: [{{call: descend, depth: {}}}]
  descend: [work: 97, recurse: descend]
)",
                                       state.range() / 25, state.range());
  report_cost_of_scenario(state, text, stitcher);
}

void once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

#define SCALE(name, variant, argument, small, large) \
  BENCHMARK_CAPTURE(name, variant, argument)         \
      ->Name("scale/" #name "/" #variant)            \
      ->Arg(small)                                   \
      ->Arg(large)                                   \
      ->Apply(once)

SCALE(samples_of_1000_stacks, file, false, 2'000'000, 20'000'000);
SCALE(samples_of_1000_stacks, pipe, true, 2'000'000, 20'000'000);
SCALE(live_threads, perf, "perf", 1000, 10'000);
SCALE(live_threads, best, "best", 1000, 10'000);
SCALE(mappings, perf, "perf", 5000, 50'000);
SCALE(mappings, best, "best", 5000, 50'000);
SCALE(depth, perf, "perf", 10'000, 100'000);
SCALE(depth, best, "best", 3000, 30'000);

}  // namespace
}  // namespace lbrsim::test

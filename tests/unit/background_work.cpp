#include <numeric>
#include <stdexcept>

#include "base/process/background_worker.hpp"
#include "replay/capture/replay.hpp"
#include "replay/report/background_profiler.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(background_work, Scratch)

BOOST_AUTO_TEST_CASE(every_batch_is_done_once_and_in_order) {
  std::vector<int> done;
  BackgroundWorker<std::vector<int>> worker([&](std::vector<int>& batch) {
    done.insert(done.end(), batch.begin(), batch.end());
    batch.clear();
  });
  std::vector<int> numbers(5000);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const int number : numbers) {
    worker.batch().push_back(number);
    if (number % 3 == 0) worker.submit();
    if (number == 2500) worker.finish();
  }
  worker.finish();
  BOOST_TEST(done == numbers);
}

BOOST_AUTO_TEST_CASE(a_failure_on_either_core_reaches_the_caller) {
  BackgroundWorker<std::vector<int>> worker([](std::vector<int>& batch) {
    if (!batch.empty()) throw std::length_error("full");
  });
  const auto fail_once = [&] {
    worker.batch().push_back(1);
    for (int count = 0; count < 100; ++count) worker.submit();
    worker.finish();
  };
  BOOST_CHECK_THROW(fail_once(), std::length_error);
}

BOOST_AUTO_TEST_CASE(two_cores_sum_two_events_as_one_core_does) {
  replay::Replay replay(perfdata::Source(simulate(R"(
cpu: hybrid
sampling: {period: 100, samples: 20000}
machine: {time_slice: 500_000}
entry: g
graphs: {g: {functions: 200, layers: 20, branching: 1.35}}
)")),
                        {.stitcher = "perf"});
  replay::Profiles direct(false);
  replay::Profiles background(false);
  replay::BackgroundProfiler profiler(background);
  while (const replay::ResolvedSample* sample = replay.next()) {
    direct.add(*sample);
    profiler.add(*sample);
  }
  profiler.finish();
  BOOST_REQUIRE(background.events.size() == 2U);
  for (std::size_t event = 0; event < 2; ++event) {
    const replay::Profile& expected = direct.events.at(event);
    BOOST_TEST(background.events[event].tree.size() == expected.tree.size());
    BOOST_TEST(std::ranges::all_of(expected.weights.entries(), [&](const auto& entry) {
      return background.events[event].weights[entry.stack] == entry.weight;
    }));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace lbrsim::test

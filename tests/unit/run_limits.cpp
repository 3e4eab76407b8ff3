#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(run_limits, Scratch)

BOOST_AUTO_TEST_CASE(a_program_that_never_ends_stops_at_its_samples) {
  const std::string path =
      write("s.yaml", "sampling: {samples: 7}\nfunctions: {main: [loop: forever]}");
  BOOST_TEST(contains(output_of(lbrsim({"run", path, "--json"})), "\"samples\": 7,"));
}

BOOST_AUTO_TEST_CASE(a_run_that_would_exhaust_the_machine_is_refused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sampling: {period: manual}\nmachine: {cores: 256}\nfunctions: {main: [work: 1e12]}",
       "must reach a 'sample' step"},
      {"name: a\nsampling: {period: 1e8}\nfunctions: {main: [exec: a]}",
       "test.yaml:3:20: too many threads or programs start between two samples"},
      {"sampling: {period: 1e8}\nfunctions: {main: [{call: r, depth: 1000}], "
       "r: [{recurse: r, else: [{loop: forever, do: [fork: [], join]}]}]}",
       "too many threads or programs start"},
      {"sampling: {kernel: false, period: 1e6, samples: 200}\nfunctions: {main: [syscall: 1e12]}",
       "the limit of 1e18 cycles"},
      {"sampling: {period: 1e8}\nfunctions: {main: [{thread: r, count: 20000}], r: [call: r]}",
       "the stacks of all threads and coroutines pass the limit"},
  };
  for (const auto& one : cases)
    BOOST_TEST(contains(error_from([&] { simulate(one.first); }), one.second));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace lbrsim::test

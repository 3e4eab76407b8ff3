#include <fmt/core.h>

#include "tests/property/for_all.hpp"
#include "tests/property/generated_case.hpp"
#include "tests/support/harness.hpp"
#include "validators/referee/perf_check.hpp"
#include "validators/score/recorded_stacks.hpp"

namespace lbrsim::test {
namespace {

/// A retpoline overwrites its return address, which no unwind rule describes.
const Features unwindable = Features::all().without({Feature::retpolines});

GeneratedProgram with_anchors(GeneratedProgram program) {
  if (program.settings.period == 0) program.settings.period = 17;
  program.settings.anchor_every = 2;
  return program;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(stack_properties)

BOOST_AUTO_TEST_CASE(a_copy_of_a_modelled_stack_unwinds_to_the_truth) {
  std::uint64_t exact = 0;
  for_all_programs(60, unwindable, [&](const GeneratedProgram& program) {
    const GeneratedCase generated(with_anchors(program));
    const validators::Score score = validators::score_anchors(validators::Case(generated.folder()));
    // Only a stack that is longer than the copy may be cut.
    REQUIRE_THAT(score.tally.wrong == 0 && score.unscored == 0 && score.wrong_ip == 0 &&
                     score.false_complete == 0 && score.complete == score.tally.exact,
                 fmt::format("of {} anchors, {} are exact, {} wrong and {} complete", score.samples,
                             score.tally.exact, score.tally.wrong, score.complete));
    exact += score.tally.exact;
  });
  BOOST_TEST(exact > 1000U);
}

BOOST_AUTO_TEST_CASE(stock_perf_unwinds_a_modelled_stack_as_we_do) {
  SKIP_WITHOUT_PERF();
  for_all_programs(15, unwindable.without({Feature::pipe}), [](const GeneratedProgram& program) {
    const GeneratedCase generated(with_anchors(program));
    const validators::PerfCheck check = validators::check_against_perf(
        generated.capture(), {.search = {.symfs = generated.folder()}});
    REQUIRE_THAT(check.difference.empty(), check.difference + "\n" + check.perf_warnings);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

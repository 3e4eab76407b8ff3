#include "tests/support/harness.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

struct ScorerFixture {
  replay::Locations locations;
  validators::Scorer scorer{locations};

  /// Each letter is a function of its own: the leaf first, and a capital for a stitched frame.
  replay::CallStack stack(std::string_view letters) {
    replay::CallStack result;
    for (const char letter : letters) {
      const auto number = static_cast<std::uint64_t>(std::tolower(letter));
      result.frames.push_back({Address{number}, locations.intern({.offset = FileOffset{number}}),
                               letter < 'a' ? replay::Origin::stitched : replay::Origin::lbr});
    }
    return result;
  }

  void add(std::string_view answer, std::string_view truth, bool complete = false,
           std::uint64_t period = 1) {
    const replay::CallStack true_stack = stack(truth);
    scorer.add(stack(answer), complete, &true_stack, period);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scoring, ScorerFixture)

BOOST_AUTO_TEST_CASE(each_sample_is_in_exactly_one_class) {
  add("xabC", "xabc", true);  // exact
  add("x", "x");              // exact, with no calls
  add("xa", "xabc", true);    // truncated, and falsely complete
  add("x", "xabc");           // truncated to nothing
  add("xazc", "xabc");        // wrong in the ring
  add("xabZ", "xabc");        // wrong by stitching
  add("xabcD", "xabc");       // right, but then goes on
  scorer.add(stack("x"), false, nullptr, 1);
  const validators::Score score = scorer.finish("test");
  BOOST_TEST(score.samples == 8U);
  BOOST_TEST(score.unscored == 1U);
  BOOST_TEST(score.tally.exact == 2U);
  BOOST_TEST(score.tally.truncated == 2U);
  BOOST_TEST(score.tally.wrong == 3U);
  BOOST_TEST(score.wrong_in_lbr == 1U);
  BOOST_TEST(score.false_complete == 1U);
  BOOST_TEST(score.too_deep == 1U);
  BOOST_TEST(score.tally.frame_recall() == (3.0 + 0 + 1 + 0 + 1 + 2 + 3) / 18);
}

BOOST_AUTO_TEST_CASE(profile_error_weighs_by_period_and_counts_a_function_once_a_stack) {
  add("xa", "xaaam", false, 3);  // loses m; the recursion in a makes no difference
  add("ym", "ym", false, 7);
  BOOST_TEST(scorer.finish("test").profile_error == 0.3);
}

BOOST_AUTO_TEST_CASE(depth_bands_end_at_powers_of_two) {
  for (const std::size_t depth : {0U, 16U, 17U, 32U, 129U}) add("x", std::string(depth + 1, 'x'));
  const auto bands = scorer.finish("test").by_depth;
  BOOST_REQUIRE(bands.size() == 3U);
  BOOST_TEST((bands[0].most == 16 && bands[0].tally.samples() == 2));
  BOOST_TEST((bands[1].least == 17 && bands[1].most == 32 && bands[1].tally.samples() == 2));
  BOOST_TEST((bands[2].least == 129 && bands[2].most == 256));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

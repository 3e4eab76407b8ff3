#include "tests/support/harness.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

struct ScorerFixture {
  replay::Locations locations;
  validators::Scorer scorer{locations};

  /// Each letter is a function of its own: the leaf first, and a capital for a stitched frame. A
  /// dash is a gap. After a letter, ? claims the function alone, and a digit is a confidence: 9 for
  /// 0.99, and 5 for 0.55.
  replay::CallStack stack(std::string_view letters) {
    replay::CallStack result;
    std::vector<replay::Frame>* side = &result.frames;
    for (const char letter : letters) {
      if (letter == '-') {
        side = &result.outer_calls;
      } else if (letter == '?') {
        side->back().address = side->back().address + 1000;
        side->back().exact_site = false;
      } else if (std::isdigit(letter) != 0) {
        side->back().origin = replay::Origin::inferred;
        side->back().confidence = static_cast<std::uint16_t>((letter - '0') * 110);
      } else {
        const auto number = static_cast<std::uint64_t>(std::tolower(letter));
        side->push_back({Address{number}, locations.intern({.offset = FileOffset{number}}),
                         letter < 'a' ? replay::Origin::stitched : replay::Origin::lbr});
      }
    }
    return result;
  }

  validators::Grade grade(std::string_view answer, std::string_view truth) {
    return validators::judge(stack(answer), false, stack(truth), locations);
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
  add("xa", "xabc", true);    // wrong, since it is falsely complete
  add("x", "xabc");           // truncated to nothing
  add("xazc", "xabc");        // wrong in the ring
  add("xabZ", "xabc");        // wrong by stitching
  add("xabcD", "xabc");       // right, but then goes on
  scorer.add(stack("x"), false, nullptr, 1);
  const validators::Score score = scorer.finish("test");
  BOOST_TEST(score.samples == 8U);
  BOOST_TEST(score.unscored == 1U);
  BOOST_TEST(score.tally.exact == 2U);
  BOOST_TEST(score.tally.truncated == 1U);
  BOOST_TEST(score.tally.wrong == 4U);
  BOOST_TEST(score.wrong_in_lbr == 1U);
  BOOST_TEST(score.false_complete == 1U);
  BOOST_TEST(score.too_deep == 1U);
  BOOST_TEST(score.tally.frame_recall() == (3.0 + 0 + 1 + 0 + 1 + 2 + 3) / 18);
}

BOOST_AUTO_TEST_CASE(profile_error_weighs_by_period_and_counts_a_function_once_a_stack) {
  add("xa", "xaaam", false, 3);  // loses m; the recursion in a makes no difference
  add("ym", "ym", false, 7);
  const validators::Score score = scorer.finish("test");
  BOOST_TEST(score.profile_error == 0.3);
  BOOST_TEST(score.worst_function.value_or("") == "[unknown]+0x6d");
}

BOOST_AUTO_TEST_CASE(a_wrong_leaf_makes_a_sample_wrong_and_no_leaf_makes_it_missing) {
  add("yab", "xab");
  add("", "x");
  const validators::Score score = scorer.finish("test");
  BOOST_TEST((score.tally.wrong == 1 && score.wrong_leaf == 1 && score.wrong_in_lbr == 0));
  BOOST_TEST((score.tally.truncated == 1 && score.missing == 1 && score.tally.whole == 0));
}

BOOST_AUTO_TEST_CASE(the_calls_beyond_a_gap_are_judged_from_the_root_inwards) {
  BOOST_TEST(!grade("xa-DE", "xabcde").is_wrong());
  BOOST_TEST(grade("xa-CD", "xabcde").right_outer == 0U);
  BOOST_TEST(grade("xa-ZE", "xabcde").right_outer == 1U);
  BOOST_TEST(grade("xa-ZE", "xabcde").is_wrong());
  BOOST_TEST(grade("xz-DE", "xabcde").right_outer == 2U);
}

BOOST_AUTO_TEST_CASE(a_gap_may_be_empty_but_its_sides_may_not_overlap) {
  const validators::Grade touching = grade("xaa-AM", "xaaam");
  BOOST_TEST((!touching.is_wrong() && !touching.is_whole()));
  BOOST_TEST(grade("xaa-AAM", "xaaam").is_wrong());
}

BOOST_AUTO_TEST_CASE(a_guessed_site_claims_only_its_function) {
  add("xaB?C", "xabc", true);
  add("xaZ?C", "xabc");
  add("xa-C?", "xabc");
  const validators::Score score = scorer.finish("test");
  BOOST_TEST((score.tally.exact == 0 && score.tally.whole == 1 && score.tally.wrong == 1));
  BOOST_TEST(score.false_complete == 0U);
  BOOST_TEST(score.tally.frame_recall() == (2.0 + 1 + 1) / 9);
  BOOST_TEST(score.tally.function_recall() == (3.0 + 1 + 2) / 9);
}

BOOST_AUTO_TEST_CASE(the_profile_counts_the_functions_on_both_sides_of_a_gap) {
  add("xa-AM", "xaaaam");
  const validators::Score score = scorer.finish("test");
  BOOST_TEST((score.profile_error == 0 && !score.worst_function));
}

BOOST_AUTO_TEST_CASE(a_confident_frame_is_right_only_with_all_up_to_its_end_of_the_stack) {
  add("xa9z5c9-e9z5g9", "xabcdefg");
  const validators::Score score = scorer.finish("test");
  BOOST_TEST((score.confident.frames == 4 && score.confident.right == 2));
  BOOST_REQUIRE(score.by_confidence.size() == 2U);
  BOOST_TEST((score.by_confidence[0].frames == 2 && score.by_confidence[0].right == 0));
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

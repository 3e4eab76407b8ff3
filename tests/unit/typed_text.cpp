#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

double seconds_typed_as(std::string_view text) {
  return duration_in(text, std::chrono::hours(2)).count();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(typed_text)

BOOST_AUTO_TEST_CASE(a_time_is_in_seconds_unless_it_has_a_unit) {
  BOOST_TEST(seconds_typed_as("0.5") == 0.5);
  BOOST_TEST(seconds_typed_as("250ms") == 0.25);
  BOOST_TEST(seconds_typed_as("10ms") == 0.01);
  BOOST_TEST(seconds_typed_as(" 90 s") == 90);
  BOOST_TEST(seconds_typed_as("10m") == 600);
  BOOST_TEST(seconds_typed_as("2h") == 7200);
  for (const char* text : {"", "s", "0", "9ms", "-1", "2.1h", "nan", "1d"})
    BOOST_TEST(contains(error_from([&] { seconds_typed_as(text); }), "from 10ms to 2h"), text);
}

BOOST_AUTO_TEST_CASE(a_line_is_broken_at_blanks_and_never_in_a_word) {
  BOOST_TEST(wrapped_lines("", 5) == Words{""});
  BOOST_TEST(wrapped_lines("ab cd", 5) == Words{"ab cd"});
  BOOST_TEST(wrapped_lines("ab cd ef gh ij", 5, 1) == (Words{"ab cd", " ef", " gh", " ij"}));
  BOOST_TEST(wrapped_lines("  unbreakable a  b", 5) == (Words{"  unbreakable", "a  b"}));
}

BOOST_AUTO_TEST_CASE(only_one_of_a_thing_has_no_plural) {
  BOOST_TEST(counted(0, "run") == "0 runs");
  BOOST_TEST(counted(1, "run") == "1 run");
  BOOST_TEST(counted(1001, "run") == "1,001 runs");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include "replay/script/printed_line.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

template <typename Part>
Part parsed(const std::optional<Part>& part) {
  BOOST_TEST(part.has_value());
  return part.value_or(Part());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(printed_lines)

BOOST_AUTO_TEST_CASE(a_threads_name_may_hold_blanks_and_digits) {
  const auto head =
      parsed(replay::parse_sample_head("  pool 2 of 3  41/42 [007]  5.000010:  1000 "));
  BOOST_TEST(head.name == "pool 2 of 3");
  BOOST_TEST(head.pid == 41U);
  BOOST_TEST(head.tid == 42U);
  BOOST_TEST(head.cpu == "007");
  const auto time = parsed(replay::parse_printed_time(head.time));
  BOOST_TEST(time.nanoseconds == 5'000'010'000U);
  BOOST_TEST(time.step == 1000U);
}

BOOST_AUTO_TEST_CASE(a_head_needs_a_thread_id_and_nothing_else) {
  BOOST_TEST(parsed(replay::parse_sample_head("42")).pid == 42U);
  for (const char* text : {"", "app", "app 5.1:", "app 42 soon:", "app 42 [x] 5.1:"})
    BOOST_TEST(!replay::parse_sample_head(text), text);
}

BOOST_AUTO_TEST_CASE(brackets_in_a_symbol_or_after_a_path_do_not_hide_the_module) {
  const auto place =
      parsed(replay::parse_printed_place("4011a0 f(void (*)())+0x1c (/bin/app (deleted))"));
  BOOST_TEST(place.address == 0x4011a0U);
  BOOST_TEST(place.symbol == "f(void (*)())");
  BOOST_TEST(place.symbol_offset.value_or(0) == 0x1cU);
  BOOST_TEST(place.module == "/bin/app (deleted)");
  BOOST_TEST(!replay::parse_printed_place("main (/bin/app)"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

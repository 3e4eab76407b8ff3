#include <limits>

#include "base/text/json_writer.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

std::string nested_in(JsonLayout layout) {
  JsonWriter json(layout);
  json.open_object().add("none", Words()).add("some", std::vector{1, 2});
  json.add_objects("items", Words{"a"}, [&](const std::string& name) { json.add("name", name); });
  return std::string(json.finish());
}

template <typename Value>
std::string json_of(const Value& value) {
  return std::string(JsonWriter().value(value).take());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(json_writing)

BOOST_AUTO_TEST_CASE(a_layout_changes_only_the_blanks) {
  BOOST_TEST(nested_in(JsonLayout::spaced) ==
             R"({"none": [], "some": [1, 2], "items": [{"name": "a"}]})"
             "\n");
  BOOST_TEST(nested_in(JsonLayout::compact) == R"({"none":[],"some":[1,2],"items":[{"name":"a"}]})"
                                               "\n");
  BOOST_TEST(nested_in(JsonLayout::indented) == R"({
  "none": [],
  "some": [
    1,
    2
  ],
  "items": [
    {
      "name": "a"
    }
  ]
}
)");
}

BOOST_AUTO_TEST_CASE(any_bytes_make_a_valid_string) {
  const std::string escaped = R"("\"\\\n\t\u0000\u001b")";
  BOOST_TEST(json_of(std::string("\"\\\n\t\0\x1b", 6)) == escaped);
  BOOST_TEST(json_of("\u00e9\U0001f600") == "\"\u00e9\U0001f600\"");
  // Cut short, and longer than it need be.
  BOOST_TEST(json_of("\xc3(\xc0\x80") == "\"\ufffd(\ufffd\ufffd\"");
  JsonWriter json;
  BOOST_TEST(json.open_object().foreign_key("\n").value(1).finish() == "{\"\\n\": 1}\n");
}

BOOST_AUTO_TEST_CASE(a_number_keeps_its_type_and_all_its_digits) {
  BOOST_TEST(json_of(1.0) == "1.0");
  BOOST_TEST(json_of(1e-7) == "1e-07");
  BOOST_TEST(json_of(JsonRounded{0.5, 3}) == "0.500");
  BOOST_TEST(json_of(~std::uint64_t{0}) == "18446744073709551615");
  BOOST_TEST(json_of(std::numeric_limits<std::int64_t>::min()) == "-9223372036854775808");
  BOOST_TEST(json_of(JsonAddress{~std::uint64_t{0}}) == "\"0xffffffffffffffff\"");
  BOOST_TEST(json_of(std::numeric_limits<double>::quiet_NaN()) == "null");
  BOOST_TEST(json_of(std::optional<int>()) == "null");
}

BOOST_AUTO_TEST_CASE(a_document_can_be_taken_in_parts_and_followed_by_another) {
  JsonWriter json;
  BOOST_TEST(json.open_list(JsonLayout::lines).value(true).take() == "[\ntrue");
  BOOST_TEST(json.value(false).finish() == ",\nfalse]\n");
  BOOST_TEST(json.open_object().finish() == "{}\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

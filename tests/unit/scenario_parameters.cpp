#include <map>

#include "sim/scenario/parameters.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

constexpr const char* parameterised = R"(
about: $$size is $size, for 5$
parameters: {size: 3, period: 700, kind: leaf}
sampling: {period: $period, skid: 1..$size}
functions: {main: [call: do_$kind], do_$kind: &steps [work: $size], other: *steps}
)";

}  // namespace

BOOST_AUTO_TEST_SUITE(scenario_parameters)

BOOST_AUTO_TEST_CASE(defaults_stand_in_settings_steps_names_and_keys) {
  const sim::Scenario scenario = sim::parse_scenario(parameterised, "s.yaml");
  const auto& functions = scenario.programs[0].functions;
  BOOST_TEST(scenario.about == "$size is 3, for 5$");
  BOOST_TEST(scenario.sampling.period == 700U);
  BOOST_TEST(scenario.sampling.skid.high == 3U);
  BOOST_TEST(functions[0].steps[0].callees[0].name.text == "do_leaf");
  BOOST_TEST(functions[1].name.text == "do_leaf");
  BOOST_TEST(functions[2].steps[0].amount.low == 3U);
}

BOOST_AUTO_TEST_CASE(overrides_reach_parameters_and_settings) {
  const sim::Scenario scenario = sim::parse_scenario(parameterised, "s.yaml",
                                                     {{"size", "9"},
                                                      {"period", "50"},
                                                      {"Stack-Pointer", "yes"},
                                                      {"cores", "4"},
                                                      {"cpu", "haswell"}});
  BOOST_TEST(scenario.sampling.skid.high == 9U);
  BOOST_TEST(scenario.sampling.period == 50U);
  BOOST_TEST(scenario.sampling.stack_pointer);
  BOOST_TEST(scenario.machine.cores == 4U);
  BOOST_TEST(scenario.cpu->name == "haswell");
}

BOOST_AUTO_TEST_CASE(a_value_is_never_read_as_yaml_or_as_a_parameter) {
  const sim::Scenario scenario =
      sim::parse_scenario(parameterised, "s.yaml", {{"kind", "], $size: {"}});
  BOOST_TEST(scenario.programs[0].functions[1].name.text == "do_], $size: {");
}

BOOST_AUTO_TEST_CASE(without_parameters_a_dollar_is_a_letter) {
  const sim::Scenario scenario = sim::parse_scenario("functions: {a$$b$c: []}", "s.yaml");
  BOOST_TEST(scenario.programs[0].functions[0].name.text == "a$$b$c");
}

BOOST_AUTO_TEST_CASE(a_slip_is_named_with_its_place) {
  const std::map<std::string, std::string> slips{
      {"parameters: {depth: 1}\nseed: $dept", "s.yaml:2:7: unknown parameter 'dept'; did you mean"},
      {"parameters: {depth: x}\nseed: $depth", "s.yaml:2:7: expected a whole number"},
      {"parameters: {depth: 1}\nseed: ${depth}", "without braces"},
      {"parameters: {depth: 1}", "s.yaml:1:14: the parameter is never used"},
      {"parameters: {a-b: 1}", "letters, digits and '_'"},
      {"parameters: {a: [1, 2]}", "expected a single value"},
      {"parameters: {a: 1, b: $a}", "cannot hold '$'"}};
  for (const auto& slip : slips) {
    BOOST_TEST(
        contains(error_from([&] { sim::parse_scenario(slip.first, "s.yaml"); }), slip.second));
  }
}

BOOST_AUTO_TEST_CASE(a_long_value_used_often_is_refused) {
  std::string text = "parameters: {a: " + std::string(100'000, 'x') + "}\nabout: ";
  for (int use = 0; use < 10'000; ++use) text += "$a";
  BOOST_TEST(contains(error_from([&] { sim::parse_scenario(text, "s.yaml"); }), "too large"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

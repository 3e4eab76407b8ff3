#include <absl/strings/str_replace.h>

#include "sim/program/program.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/expectations.hpp"

namespace lbrsim::test {
namespace {

const std::string empty_main = "functions: {main: []}\n";

std::string refusal_of(const std::string& text) {
  return error_from([&] {
    const sim::Scenario scenario = sim::parse_scenario(text, "s.yaml");
    validators::validate_expectations(scenario);
    sim::compile(scenario);
  });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scenario_language, Scratch)

BOOST_AUTO_TEST_CASE(errors_give_the_place_and_the_likely_fix) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sampling:\n  perod: 5\n", "s.yaml:2:3: unknown key 'perod'; did you mean 'period'?"},
      {"cpu: skylak\n", "s.yaml:1:6: unknown CPU 'skylak'; did you mean 'skylake'?"},
      {"functions:\n  main:\n    - call: wlak\n  walk: []\n",
       "s.yaml:3:13: unknown function 'wlak'; did you mean 'walk'?"},
      {"functions:\n  main:\n    - wrok: 5\n",
       "s.yaml:3:7: unknown step 'wrok'; did you mean 'work'?"},
      {"functions:\n  main:\n    - work: 5\n      call: main\n",
       "s.yaml:4:7: 'work' and 'call' are two steps"},
      {"functions:\n  main:\n    - work:5\n", "s.yaml:3:7: put a space after the ':'"},
      {"functions:\n  main:\n    - work:\n", "s.yaml:3:7: expected a whole number"},
      {"functions:\n\tmain: []\n", "spaces, not tabs"},
      {"functions: {main: [work: 5}\n", "is a ] or } missing?"},
      {"```yaml\n" + empty_main + "```\n", "remove the ``` lines"},
      {"seed: 1\nseed: 2\n", "s.yaml:2:1: 'seed' is given twice"},
      {"sampling: {period: 10.000}\n", "expected a whole number"},
      {"sampling:\n  period: 10,000\n", "found '10,000'"},
      {"functions: {main: [if: 30]}\n", "a share from 0 to 1, such as 0.25 or 25%"},
      {"functions: {main: [work: 9..5]}\n", "from its low end to its high end"},
      {"functions: {start: []}\n", "there is no function 'main'"},
      {"functions: {main: [], f1: []}\nchains: {f: {length: 2}}\n",
       "s.yaml:2:10: the function 'f1' is also defined on line 1"},
      {"cpu: amd-zen4\n" + empty_main, "add 'mode: branches'"},
      {"format: 2\nnew_key: 1\n", "has format 2, which needs a newer lbrsim"},
      {"# nothing\n", "the scenario is empty"},
      {empty_main + "---\n" + empty_main, "s.yaml:3:1: a second document"},
      {empty_main + "expect: {pref: {exact: 1}}\n", "did you mean 'perf'?"},
      {empty_main + "expect: {perf: {exactt: 1}}\n", "did you mean 'exact'?"},
      {empty_main + "expect: {perf: {deepest: 5%}}\n", "a count, not a percentage"},
      {empty_main + "name: ../up\n", "cannot hold '/'"},
  };
  for (const auto& [text, message] : cases) BOOST_TEST(contains(refusal_of(text), message));
}

BOOST_AUTO_TEST_CASE(numbers_and_names_read_as_people_write_them) {
  for (const char* period : {"10000", "10_000", "1e4", "1.0E+4", "0x2710", "'10000'", "+10000"}) {
    BOOST_TEST(sim::parse_scenario(std::string("sampling: {period: ") + period + "}", "s")
                   .sampling.period == 10'000U);
  }
  BOOST_TEST(sim::parse_scenario("cpu: Skylake", "s").cpu->name == "skylake");
  BOOST_TEST(sim::parse_scenario("cpu: Ice Lake", "s").cpu->name == "icelake");
  BOOST_TEST(sim::parse_scenario("cpu: ARCH_LBR", "s").cpu->name == "arch-lbr");
  BOOST_TEST(sim::parse_scenario("sampling: {Keep-Flags: Yes}", "s").sampling.keep_flags);
}

BOOST_AUTO_TEST_CASE(line_endings_and_encodings_do_not_change_the_capture) {
  const std::string text = read_file(scenario_path("longjmp"));
  std::string utf16 = "\xff\xfe";
  for (const char letter : absl::StrReplaceAll(text, {{"\n", "\r\n"}})) utf16 += {letter, '\0'};
  const std::string expected = read_file(simulate(text) + "/perf.data");
  for (const std::string& variant :
       {"\xef\xbb\xbf" + text, absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(text, {{"\n", "\r"}}),
        absl::StrReplaceAll(text, {{"]\n", "]  # why\n"}}), text.substr(0, text.size() - 1),
        utf16}) {
    BOOST_TEST((read_file(simulate(variant) + "/perf.data") == expected));
  }
}

BOOST_AUTO_TEST_CASE(anchors_and_merge_keys_are_written_out) {
  const sim::Scenario scenario = sim::parse_scenario(R"(
x-busy: &busy [work: 5, work: 6]
x-rate: &rate {period: 77, samples: 5}
sampling: {<<: *rate, samples: 9}
functions:
  main: [*busy, work: 7]
)",
                                                     "s");
  BOOST_TEST(scenario.sampling.period == 77U);
  BOOST_TEST(scenario.samples == 9U);
  BOOST_TEST(scenario.programs[0].functions[0].steps.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_scenario_past_a_limit_is_refused) {
  std::string laughs = "x-0: &a0 [work: 1]\n";
  for (int level = 1; level < 40; ++level) {
    laughs += absl::StrReplaceAll("x-N: &aN [*aP, *aP]\n",
                                  {{"N", std::to_string(level)}, {"P", std::to_string(level - 1)}});
  }
  BOOST_TEST(
      contains(refusal_of(laughs + "functions: {main: *a39}"), "too large once its aliases"));
  BOOST_TEST(contains(
      refusal_of("functions: {main: " + std::string(5000, '[') + std::string(5000, ']') + "}"),
      "nested more than 100 deep"));
  BOOST_TEST(contains(refusal_of("functions: {main: &a [*a]}"), "inside its own anchor"));
  const std::string huge = write("huge.yaml", std::string(2U << 20U, '#'));
  BOOST_TEST(contains(error_from([&] { sim::load_scenario(huge); }), "larger than the limit"));
}

BOOST_AUTO_TEST_CASE(a_program_that_goes_wrong_names_its_step) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"functions:\n  main: [call: main]\n",
       "test.yaml:2:10: the stack is more than 1,000,000 calls deep"},
      {"functions:\n  main: [throw]\n", "test.yaml:2:10: this 'throw' ran with no 'try'"},
      {"functions:\n  main: [longjmp: nowhere]\n", "test.yaml:2:10: this 'longjmp' ran outside"},
      {"functions:\n  main: [yield]\n", "test.yaml:2:10: this 'yield' ran outside any coroutine"},
      {"functions: {main: [resume: a], a: [resume: a]}", "already running"},
      {"functions: {main: [{loop: forever, do: [thread: idle]}], idle: [work: 1e9]}",
       "threads are alive"},
      {"sampling: {period: manual}\n" + empty_main, "must reach a 'sample' step"},
      {"sampling: {period: 1e9, samples: 1e6}\n" + empty_main, "exceed the limit"},
  };
  for (const auto& one : cases)
    BOOST_TEST(contains(error_from([&] { simulate(one.first); }), one.second));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

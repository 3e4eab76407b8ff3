#include "tests/support/gate_fixture.hpp"

namespace lbrsim::test {
namespace {

/// A faithful tool but for one line of its output, which lacks its outermost call.
std::string tool_losing_at(const std::string& line) {
  return "ring_profiler json bare {} | sed -E '" + line + "s/, [0-9]+]/]/'";
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(profiler_reports, GateFixture)

BOOST_AUTO_TEST_CASE(a_failure_shows_its_first_bad_sample_and_commands_that_work) {
  const Outcome outcome = test_of("ring_profiler rarely-loses-the-root", "two-callers chain-43");
  BOOST_TEST(has_match(outcome.out, "^chain-43 .* ok$"), outcome.out);
  BOOST_TEST(contains(outcome.out, "two-callers (model, skylake), sample 100: thread 1000"));
  const Outcome repeated = here(command_in(outcome.out, "repeat:"));
  BOOST_TEST(contains(repeated.out, "1 of 1 scenario failed: two-callers"));
  BOOST_TEST(contains(output_of(here(command_in(outcome.out, "explain:"))), "stdin: truncated"));
}

BOOST_AUTO_TEST_CASE(with_a_baseline_only_regressions_fail_and_improvements_are_listed) {
  const std::string stitching = "lbrsim script --stitch-lbr -i {}/perf.data";
  const std::string flags = "chain-43 two-callers --baseline known.json";
  BOOST_TEST(test_of(stitching, "chain-43 two-callers --save known.json").exit_code == 1);
  BOOST_TEST(contains(output_of(test_of(stitching, flags)), "ok, with known wrong-frame"));
  // The ring alone makes fewer samples wrong, and fewer exact.
  const Outcome plain = test_of("ring_profiler", flags);
  BOOST_TEST(plain.exit_code == 1);
  BOOST_TEST(contains(plain.out, "exact: fell from 2 to 1"));
  BOOST_TEST(contains(plain.out, "two-callers: wrong: fell from 100 to 0"));
  BOOST_TEST(contains(test_of(stitching, "longjmp --baseline known.json").err,
                      "longjmp: it is not in the baseline"));
}

BOOST_AUTO_TEST_CASE(a_baseline_notices_a_fault_that_only_moves_to_another_sample) {
  test_of(tool_losing_at("1"), "chain-never-shallow --save known.json");
  output_of(test_of(tool_losing_at("1"), "chain-never-shallow --baseline known.json"));
  BOOST_TEST(contains(test_of(tool_losing_at("2"), "chain-never-shallow --baseline known.json").out,
                      "offset: some samples are worse"));
}

BOOST_AUTO_TEST_CASE(a_baseline_is_read_as_people_save_it_and_replaces_only_a_baseline) {
  output_of(test_of("ring_profiler", "chain-43 --save a.json"));
  output_of(test_of("ring_profiler", "signals --save a.json"));
  output_of(here(R"((printf '\xef\xbb\xbf'; sed 's/$/\r/' a.json) > b.json)"));
  BOOST_TEST(test_of("ring_profiler", "chain-43 signals --baseline b.json").err == "");
  output_of(here(R"(sed 's/"format": 1/"format": 2/' a.json > c.json; echo mine > notes)"));
  BOOST_TEST(contains(test_of("true", "chain-43 --baseline c.json").err, "needs a newer lbrsim"));
  BOOST_TEST(test_of("ring_profiler", "chain-43 --save notes").exit_code == 2);
  BOOST_TEST(read_file(folder / "notes") == "mine\n");
}

BOOST_AUTO_TEST_CASE(a_baseline_that_any_tool_would_meet_is_not_saved) {
  BOOST_TEST(contains(test_of("false", "chain-43 --save new.json").err, "new.json: not saved"));
  BOOST_TEST(here("test -e new.json").exit_code == 1);
  output_of(test_of("ring_profiler", "chain-43 --save known.json"));
  BOOST_TEST(test_of("false", "chain-43 --save known.json").exit_code == 2);
  BOOST_TEST(test_of("false", "chain-43 --baseline known.json").exit_code == 1);
  // Beside scenarios that work, a crash may be a known fault.
  BOOST_TEST(test_of("false", "pipe --save known.json").exit_code == 1);
  BOOST_TEST(contains(output_of(test_of("false", "pipe --baseline known.json")),
                      "known faults on 1 scenario"));
}

BOOST_AUTO_TEST_CASE(a_tool_that_names_nothing_gets_one_warning_and_fails_a_baseline_with_names) {
  const std::string nameless = R"(ring_profiler {} | sed -E 's/ \w+ \(/ [unknown] (/')";
  const Outcome outcome = test_of(nameless, "chain-43 signals pipe longjmp exceptions");
  BOOST_TEST(outcome.exit_code == 0);
  BOOST_TEST(lines_of(outcome.err).size() == 1U);
  BOOST_TEST(contains(outcome.err, "signals, pipe and 2 more: the tool has a placeholder"));
  output_of(test_of("ring_profiler", "chain-43 --save known.json"));
  for (const std::string& tool : {nameless, std::string("ring_profiler bare")})
    BOOST_TEST(contains(test_of(tool, "chain-43 --baseline known.json").out, "FAILED: lost-name"));
}

BOOST_AUTO_TEST_CASE(a_tool_that_always_hangs_is_not_waited_for_on_each_scenario) {
  const Outcome outcome = test_of("echo >> runs; sleep 1000 # {}",
                                  "chain-43 signals pipe longjmp --timeout 0.2 -j 1; cat runs >&2");
  BOOST_TEST(contains(outcome.out, "even on a capture of one sample"));
  BOOST_TEST(contains(outcome.out, "4 of 4 scenarios failed"));
  BOOST_TEST(outcome.err.size() <= 2U, outcome.err);
}

BOOST_AUTO_TEST_CASE(merged_shards_of_a_test_equal_one_machine) {
  const std::string test =
      "lbrsim test chain-43 signals longjmp pipe --resolver 'ring_profiler cuts-deep-stacks'";
  const auto files = [](const std::string& name) {
    return " -o " + name + " --junit " + name + "/j.xml --html " + name + "/p.html --save " + name +
           "/b.json";
  };
  const Outcome whole = here(test + files("whole"));
  const Outcome merged =
      here("for i in 1 2 3; do " + test + " --shard $i/3 -o part$i >/dev/null; done; " +
           "lbrsim merge part2 part3 part1" + files("merged"));
  BOOST_TEST((merged.exit_code == 1 && merged.out == whole.out), merged.out << merged.err);
  BOOST_TEST(output_of(here("diff -r whole merged")) == "");
  BOOST_TEST(contains(read_file(folder / "whole/j.xml"), R"(tests="4" failures="3")"));
  BOOST_TEST(contains(here("lbrsim merge part1 part2").err, "missing shard 3/3"));
  BOOST_TEST(contains(
      here(test + " --without pipe --shard 3/3 -o other; lbrsim merge part1 part2 other").err,
      "another set of scenarios"));
}

BOOST_AUTO_TEST_CASE(a_tools_words_stay_text_in_every_report) {
  const Outcome outcome =
      test_of(R"(printf '<b>&"\033[31m' >&2; exit 3 # {})", "chain-43 --junit j.xml --html p.html");
  BOOST_TEST(contains(outcome.out, R"(crash: exits with code 3: <b>&"\x1b[31m)"));
  for (const char* file : {"j.xml", "p.html"}) {
    const std::string markup = read_file(folder / file);
    BOOST_TEST(contains(markup, "&lt;b&gt;&amp;"));
    BOOST_TEST(
        (markup.find("<b>&") == std::string::npos && markup.find('\033') == std::string::npos));
  }
}

BOOST_AUTO_TEST_CASE(tags_and_names_choose_the_scenarios) {
  write("mine.yaml", "tags: [slow]\nsampling: {samples: 2}\nfunctions: {main: [work: 1e9]}");
  const auto listed = [&](const std::string& flags) {
    return output_of(here("lbrsim test --list " + flags + " | cut -d' ' -f1 | xargs"));
  };
  BOOST_TEST(listed("--only pipe") == "pipe\n");
  BOOST_TEST(listed("mine.yaml pipe longjmp signals --without slow,longjmp,pipe") == "signals\n");
  BOOST_TEST(listed(". --with-shipped --only slow,pipe") == "pipe mine\n");
  BOOST_TEST(contains(test_of("true", "--without pipes").err, "did you mean 'pipe'?"));
  BOOST_TEST(test_of("true", "pipe --without pipe").exit_code == 2);
  BOOST_TEST(test_of("true", "small-loop").exit_code == 2);
}

BOOST_AUTO_TEST_CASE(a_case_is_tested_without_showing_its_truth_or_changing_it) {
  simulate("chain-43", "my case");
  const Outcome outcome = test_of("ls -A {} > given; ring_profiler {}; rm -r {}/*",
                                  "'my case' --json && lbrsim score 'my case'");
  BOOST_TEST(contains(output_of(outcome), R"("name": "my case", "passed": true)"));
  BOOST_TEST(output_of(here("LC_ALL=C sort given")) == ".debug\nbinaries\nperf.data\n");
}

BOOST_AUTO_TEST_CASE(a_tool_that_hangs_or_prints_nothing_fails_and_an_absent_one_is_an_error) {
  BOOST_TEST(contains(test_of("sleep 1000 # {}", "chain-43 --timeout 0.1").out, "FAILED: hang"));
  BOOST_TEST(contains(test_of("true", "chain-43").out, "bad-output: "));
  BOOST_TEST(
      contains(test_of("echo 'main;f1 2' # {}", "chain-43").out, "folded stacks do not say"));
  BOOST_TEST(test_of("./no-such-tool", "chain-43").exit_code == 77);
  BOOST_TEST(here("lbrsim test chain-43").exit_code == 2);
}

BOOST_AUTO_TEST_CASE(a_fuzz_run_is_the_same_on_any_number_of_cores) {
  const std::string fuzz = "lbrsim fuzz --stitch perf --programs 60 --finds 2 -o run";
  const Outcome on_one = here(fuzz + " -j 1; mv run one");
  BOOST_TEST(on_one.out == here(fuzz + " -j 3").out);
  BOOST_TEST(output_of(here("diff -r one run && ls run | wc -l")) == "3\n");
}

BOOST_AUTO_TEST_CASE(a_run_of_several_scenarios_ends_in_a_summary_and_names_each_warning) {
  const Outcome outcome = here("lbrsim run system-calls longjmp --stitch none --max-wrong 50");
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(outcome.out.ends_with("1 of 2 scenarios failed: longjmp\n"), outcome.out);
  BOOST_TEST(contains(outcome.err, "system-calls: the recording lost"));
  BOOST_TEST(contains(outcome.err, "longjmp: none: 96.77% wrong is above --max-wrong 50%"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include "replay/capture/replay.hpp"
#include "sim/case/json.hpp"
#include "tests/support/gapped_scenario.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

struct GappedCase : Scratch {
  std::string case_folder = simulate(gapped_scenario);

  /// In `lines`, $BEST is the flags that give gaps.
  std::string printed(const std::string& lines) const {
    const Outcome outcome =
        in_folder("set -o pipefail; BEST=\"--stitch best --min-confidence $1\"\n" + lines,
                  {gapping_confidence});
    BOOST_TEST(outcome.err == "");
    return output_of(outcome);
  }

  /// The figures that any form of the stacks can carry, from a command that ends in `score`.
  std::string verdicts(const std::string& scoring) const {
    const sim::Json result = sim::Json::parse(printed(scoring + " --json"))["results"][0];
    std::string text;
    for (const std::string key : {"exact", "whole", "truncated", "wrong", "with_gap",
                                  "frame_recall", "function_recall", "profile_error"})
      text += key + " " + result.at(key).dump() + "; ";
    return text;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gaps, GappedCase)

BOOST_AUTO_TEST_CASE(our_outputs_are_scored_as_the_stitcher_itself) {
  const std::string direct = verdicts("lbrsim score case $BEST");
  BOOST_TEST(contains(direct, "wrong 0; with_gap 800;"));
  for (const std::string flags : {"", "--format jsonl", "--inline -F +srcline", "-F tid,time,ip"}) {
    BOOST_TEST_INFO(flags);
    BOOST_TEST(verdicts("lbrsim script -i case --ns $BEST " + flags +
                        " | lbrsim score case --stacks -") == direct);
  }
  BOOST_TEST(verdicts("lbrsim inject -i case $BEST -o - | lbrsim script --ns --symfs case |"
                      "lbrsim score case --stacks -") == direct);
}

BOOST_AUTO_TEST_CASE(stock_perf_names_an_injected_gap_and_loses_nothing) {
  SKIP_WITHOUT_PERF();
  printed("lbrsim inject -i case $BEST -o injected");
  BOOST_TEST(
      has_match(printed("perf report -i injected --symfs case --stdio --no-children -g folded"),
                R"(;f2;f1;walk;\[gap\];start;main;_start$)"));
  for (const std::string fields : {"", "-F tid,time,ip"}) {
    BOOST_TEST(verdicts("perf script -i injected --symfs case --ns " + fields +
                        " | lbrsim score case --stacks -") == verdicts("lbrsim score case $BEST"));
  }
}

BOOST_AUTO_TEST_CASE(every_view_has_the_gap) {
  BOOST_TEST(contains(printed("lbrsim report -i case $BEST --format folded --no-marks"),
                      "forks;_start;main;start;[gap];walk;f1;f2;"));
  BOOST_TEST(contains(printed("lbrsim report -i case $BEST --format html"), "<title>[gap]\n"));
  BOOST_TEST(contains(printed("lbrsim score case $BEST --html page >/dev/null; cat page"),
                      "<title>[gap]\n"));
  BOOST_TEST(
      has_match(printed("lbrsim top -i case --call-graph lbr $BEST --stdio --frames 1 -E 99"),
                R"(%  \[gap\]$)"));
  const std::string account = printed("lbrsim explain case $BEST --sample 2");
  BOOST_TEST(has_match(account, R"(walk\+0x[0-9a-f]+ +\+ walk\+\?$)"));
  BOOST_TEST(has_match(account, R"(parse\+0x[0-9a-f]+ +\[gap\]$)"));
  BOOST_TEST(contains(account, "best: truncated, 43 of 44 calls, 3 beyond a gap"));
}

BOOST_AUTO_TEST_CASE(a_stack_over_the_limit_ends_before_its_gap) {
  const std::string folded = "lbrsim report -i case $BEST --format folded --max-stack ";
  BOOST_TEST(contains(printed(folded + "44"), "[gap]"));
  BOOST_TEST(contains(printed(folded + "43"), "forks;[cut];walk [inferred];f1"));
  BOOST_TEST(!contains(printed(folded + "43"), "[gap]"));
  BOOST_TEST(contains(printed("lbrsim explain case $BEST --sample 2 --max-stack 43"),
                      "--max-stack keeps 41 frames."));
}

BOOST_AUTO_TEST_CASE(without_gaps_a_stack_ends_before_its_first_guessed_site) {
  BOOST_TEST(contains(printed("lbrsim report -i case $BEST --no-gaps --format folded"),
                      "forks;[cut];f1 [inferred];"));
  BOOST_TEST(!has_match(printed("lbrsim script -i case $BEST --no-gaps --format jsonl"),
                        "outer_calls|exact_site"));
}

BOOST_AUTO_TEST_CASE(a_resolver_guesses_no_site_unless_it_is_asked_to) {
  const auto partial_answers = [&](const replay::ResolverOptions& options) {
    replay::Replay capture(perfdata::Source(case_folder), options);
    std::size_t count = 0;
    while (const replay::ResolvedSample* sample = capture.next()) {
      if (sample->stack.has_gap() ||
          !std::ranges::all_of(sample->stack.frames, &replay::Frame::exact_site))
        ++count;
    }
    return count;
  };
  BOOST_TEST(partial_answers({.stitcher = "safe"}) == 0U);
  BOOST_TEST(partial_answers({.stitcher = "safe", .settings = {.allows_gaps = true}}) == 800U);
}

BOOST_AUTO_TEST_CASE(a_lower_confidence_closes_the_gap) {
  BOOST_TEST(
      contains(verdicts("lbrsim score case --stitch best --min-confidence 10%"), "with_gap 0;"));
  write("forks.yaml", gapped_scenario);
  const std::string rows =
      printed("lbrsim sweep forks.yaml --seed 1 --stitch best --min-confidence 0.1,$1");
  // Exact, whole and wrong: either caller is right for half of the deep samples.
  BOOST_TEST(has_match(rows, "^0.1 +best +[0-9.]+% +60.0% +40.0%"));
  BOOST_TEST(has_match(rows, "^0.99 +best +20.0% +20.0% +0.0%"));
}

BOOST_AUTO_TEST_CASE(the_gate_and_the_fuzzer_keep_the_confidence) {
  write("forks.yaml", gapped_scenario);
  printed("lbrsim test forks.yaml $BEST");
  const Outcome bold = in_folder("lbrsim test forks.yaml --stitch best --min-confidence 0.1");
  BOOST_TEST(bold.exit_code == 1);
  BOOST_TEST(has_match(bold.out, "lbrsim explain .* --stitch best --min-confidence 0.1$"));
  const Outcome merged = in_folder(R"(
for shard in 1 2; do
  lbrsim fuzz --stitch best --min-confidence 0.99$shard --programs 2 --shard $shard/2 -o $shard || true
done
lbrsim merge 1 2 -o both)");
  BOOST_TEST(contains(merged.err, "--min-confidence"));
}

BOOST_AUTO_TEST_CASE(a_confidence_that_cannot_apply_is_refused) {
  const auto refusal = [&](const std::string& command) {
    const Outcome outcome = in_folder("lbrsim " + command);
    BOOST_TEST(outcome.exit_code == 2, command);
    return outcome.err;
  };
  for (const std::string value : {"0", "1.5", "90", "101%", "nan", "high"}) {
    BOOST_TEST(contains(refusal("script -i case --stitch best --min-confidence " + value),
                        "expected a chance above 0 and at most 1"));
  }
  for (const std::string command :
       {"script -i case", "report -i case", "inject -i case -o out", "top -i case --call-graph lbr",
        "explain case --sample 1", "score case", "run deep", "sweep deep", "trace", "record",
        "test", "fuzz"}) {
    BOOST_TEST(contains(refusal(command + " --stitch safe --min-confidence 0.9" +
                                (command == "trace" || command == "record" ? " -- true" : "")),
                        "sets where the stitcher best stops, and changes nothing for safe"));
  }
  BOOST_TEST(contains(refusal("score case --stacks - --min-confidence 0.9"), "for another tool"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

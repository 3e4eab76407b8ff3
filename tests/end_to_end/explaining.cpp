#include "tests/support/gapped_scenario.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// The output on one line, with single spaces and no offsets into functions.
std::string explained(const std::string& case_path, Words flags) {
  flags.insert(flags.begin(), {"explain", case_path});
  return output_of(shell(
      R"(set -o pipefail; "$LBRSIM" "$@" | sed 's/+0x[0-9a-f]*//g' | tr -s ' \n' ' ')", flags));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(explaining, Scratch)

// In two-callers, sample 1 is in `probe` below f25, and sample 2 is in f40, both under `parse`.
// Sample 3 is in f40 under `render`. Two calls lie outside those two functions.

BOOST_AUTO_TEST_CASE(perf_names_the_match_and_the_sample_that_each_call_is_from) {
  const std::string text =
      explained(simulate("two-callers"), {"--first-wrong", "--stitch", "perf"});
  BOOST_TEST(contains(text, "sample 3: thread 1000"));
  BOOST_TEST(contains(text, "truth: 42 calls"));
  BOOST_TEST(contains(text, " 40 render ! parse "));
  BOOST_TEST(
      contains(text, "perf: wrong from call 40 on, which it added; 42 calls, claimed whole"));
  BOOST_TEST(contains(text, "The oldest entry, f8 in slot 11, was in the same slot in sample 2"));
  BOOST_TEST(contains(text, "Calls 33 to 42: copied from the ring of sample 1."));
}

BOOST_AUTO_TEST_CASE(the_slots_count_down_from_hw_idx) {
  const std::string text =
      explained(simulate("two-callers"), {"--sample", "2", "--stitch", "none"});
  BOOST_TEST(contains(text, "32 of 32 entries, hw_idx 10"));
  BOOST_TEST(contains(text, " 1 10 f39 f39 2 9 f38 f38 "));
  BOOST_TEST(contains(text, " 11 0 f29 f29 12 31 f28 f28 "));
  BOOST_TEST(contains(text, "none: truncated, 32 of 42 calls"));
}

BOOST_AUTO_TEST_CASE(safe_says_what_it_inferred_and_why_it_stopped) {
  const std::string text =
      explained(simulate(gapped_scenario), {"--sample", "2", "--stitch", "safe"});
  BOOST_TEST(contains(text, "Starts from f8, at depth 12 modulo 32."));
  BOOST_TEST(contains(text, "Calls 33 to 39: the code has no other call of the function."));
  BOOST_TEST(has_match(text, "Call 40: [^:]*the site is a guess"));
  BOOST_TEST(has_match(text, "Stops at walk. Its likeliest caller is (parse|render)"));
  BOOST_TEST(contains(text, "Beyond a gap, adds 3 calls from the root to start"));
}

BOOST_AUTO_TEST_CASE(a_fault_of_the_ring_is_told_from_a_stitchers) {
  const std::string case_path = simulate("longjmp");
  BOOST_TEST(contains(explained(case_path, {"--first-wrong", "--stitch", "none,safe"}),
                      "which the ring holds"));
  BOOST_TEST(has_match(explained(case_path, {"--first-wrong", "--stitch", "none,safe"}),
                       "Drops the ring from call 3 on: fail|Skips calls 3 to"));
  BOOST_TEST(explained(case_path, {"--first-wrong", "--stitch", "safe"}) == "no sample is wrong ");
}

BOOST_AUTO_TEST_CASE(another_tools_answer_is_shown_too) {
  const std::string case_path = simulate("two-callers");
  const std::string stacks =
      write("tool.txt", output_of(lbrsim({"script", "-i", case_path, "--stitch-lbr"})));
  const std::string text =
      explained(case_path, {"--stacks", stacks, "--first-wrong", "--sample", "4"});
  BOOST_TEST(contains(text, "sample 6: thread 1000"));
  BOOST_TEST(contains(text, "tool.txt: wrong from call 40 on, which it added"));
}

BOOST_AUTO_TEST_CASE(a_deep_stack_is_folded_unless_all_is_asked_for) {
  const std::string case_path = simulate(R"(
sampling: {period: manual, samples: 1}
functions: {main: [call: f1]}
chains: {f: {length: 500, leaf: [sample]}})");
  const auto line_count = [&](const std::string& flag) {
    return lines_of(output_of(lbrsim({"explain", case_path, "--sample", "1", flag}))).size();
  };
  BOOST_TEST(line_count("--stitch=safe") < 60U);
  BOOST_TEST(line_count("--all") > 500U);
}

BOOST_AUTO_TEST_CASE(a_sample_that_is_not_there_is_refused) {
  const std::string case_path = simulate("two-callers");
  const Outcome beyond = lbrsim({"explain", case_path, "--sample", "301"});
  BOOST_TEST(beyond.exit_code == 2);
  BOOST_TEST(contains(beyond.err, "has no sample 301; its last is number 300"));
  BOOST_TEST(contains(lbrsim({"explain", case_path}).err, "--sample N, or --first-wrong"));
  BOOST_TEST(contains(lbrsim({"explain", simulate("small-loop", "b"), "--sample", "1"}).err,
                      "has no call stacks"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

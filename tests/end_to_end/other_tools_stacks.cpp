#include "tests/support/gate_fixture.hpp"
#include "validators/outside/function_names.hpp"

namespace lbrsim::test {
namespace {

struct OtherToolFixture : GateFixture {
  /// Scores what the shell text `tool` prints for the case in "case".
  Outcome score_of(const std::string& tool, const std::string& flags = "--json") const {
    return here("(" + tool + ") > stacks && lbrsim score case --stacks stacks " + flags);
  }

  double figure(const std::string& tool, const std::string& key) const {
    return number_in(output_of(score_of(tool)), "\"" + key + "\": ([0-9.]+)");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(other_tools_stacks, OtherToolFixture)

BOOST_AUTO_TEST_CASE(a_wrong_leaf_is_wrong_in_both_forms) {
  simulate("tail-call");
  for (const char* tool : {"lbrsim script -i case --compat 6.1",
                           "ring_profiler json takes-the-leaf-from-the-ring case"}) {
    BOOST_TEST(figure(tool, "wrong_leaf") >= 990, tool);
    BOOST_TEST(score_of(tool, "--max-wrong 0").exit_code == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_leaf_without_its_address_is_judged_by_its_name_or_else_warned_of) {
  const std::string without_ip = R"( case | sed -E 's/"ip": "\w+", //')";
  simulate("system-calls");
  BOOST_TEST(figure("ring_profiler json" + without_ip, "wrong") == 0);
  simulate("tail-call");
  BOOST_TEST(score_of("ring_profiler json" + without_ip, "--min-exact 100").err == "");
  BOOST_TEST(figure("ring_profiler json takes-the-leaf-from-the-ring" + without_ip, "wrong") >=
             990);
  BOOST_TEST(
      contains(score_of("ring_profiler json bare case").err, "taken to have the right leaf"));
}

BOOST_AUTO_TEST_CASE(samples_that_share_a_printed_time_may_come_in_any_order) {
  // Each round takes two samples in different functions, well within a millisecond.
  simulate(
      "sampling: {period: manual, samples: 6}\n"
      "functions: {main: [call: f, call: g, work: 1e7], f: [sample], g: [sample]}");
  const std::string backwards =
      "ring_profiler case | sed 's/...:$/:/' | perl -00 -e 'print reverse <>'";
  BOOST_TEST(figure(backwards, "exact") == 6);
  BOOST_TEST(contains(score_of(backwards).err, "cannot tell which stack is whose"));
}

BOOST_AUTO_TEST_CASE(lost_and_repeated_samples_and_false_claims_fail_any_threshold) {
  simulate("two-callers");
  BOOST_TEST(score_of("ring_profiler json case", "--max-wrong 0").exit_code == 0);
  for (const std::string mutant : {"prints-no-frames", "loses-a-quarter", "repeats-each",
                                   "stops-after-one", "json claims-every-stack-whole"}) {
    BOOST_TEST(score_of("ring_profiler " + mutant + " case", "--max-wrong 0").exit_code == 1,
               mutant);
  }
  BOOST_TEST(figure("ring_profiler loses-a-quarter case", "missing") == 75);
  BOOST_TEST(figure("ring_profiler repeats-each case", "repeated") == 300);
  output_of(score_of("ring_profiler loses-a-quarter case", "--max-wrong 0 --max-missing 25"));
  BOOST_TEST(contains(
      score_of("ring_profiler json has-no-calls case", "--name mine --min-function-recall 1").err,
      "mine: 0% function_recall is below --min-function-recall 1%"));
}

BOOST_AUTO_TEST_CASE(return_addresses_are_exact_without_the_binary_and_a_warning_says_so) {
  simulate("long-leaf");
  output_of(here("ring_profiler returns case > returns; rm -r case/binaries case/.debug"));
  for (const char* tool : {"cat returns", "lbrsim inject -i case -o - | lbrsim script -i -"}) {
    BOOST_TEST(figure(tool, "exact") == 1000, tool);
    BOOST_TEST(contains(score_of(tool).err, "cannot tell"));
  }
}

BOOST_AUTO_TEST_CASE(a_binarys_name_may_hold_brackets_and_control_bytes) {
  for (const char* name : {"prog (1)", "prog :)", "a (b", "esc\\033[1m\\ttab", "two\\nlines"}) {
    // The model refuses control bytes, so they replace a name of the same length in the capture.
    const std::string plain = output_of(here(R"(printf "$1" | tr -c '' x)", {name}));
    simulate("name: " + plain +
             "\nsampling: {samples: 5}\nfunctions: {main: [call: f], f: [work: 1e9]}");
    output_of(
        here(R"(N=$(printf "$1") P=$2 perl -0777 -pi -e 's/$ENV{P}/$ENV{N}/g' case/perf.data)",
             {name, plain}));
    for (const char* tool : {"ring_profiler offsets case", "lbrsim script -i case"}) {
      BOOST_TEST(figure(tool, "exact") == 5, tool << " on " << name);
      BOOST_TEST(figure(tool, "undecided") == 0, tool << " on " << name);
    }
    output_of(here("rm -r case"));
  }
}

BOOST_AUTO_TEST_CASE(a_tools_habit_tells_a_return_address_from_the_next_call) {
  simulate(
      "sampling: {period: manual, samples: 2}\nfunctions: {main: [call: f, call: f], f: [call: g], "
      "g: [work: 3, sample]}");
  BOOST_TEST(figure("ring_profiler json bare returns case", "exact") == 2);
  // Both samples get the calls of the second, whose site in main is where the first returns to.
  const std::string with_calls_of =
      R"( case > own; c=$(sed -n "${n}s/.*calls//p" own); sed "s/calls.*/calls$c/" own)";
  BOOST_TEST(figure("n=2; ring_profiler json bare" + with_calls_of, "wrong") == 1);
  BOOST_TEST(figure("n=1; ring_profiler json bare returns" + with_calls_of, "wrong") == 1);
}

BOOST_AUTO_TEST_CASE(gaps_and_guessed_sites_are_read_and_judged) {
  simulate("chain-43");
  const std::string truth = R"(lbrsim truth case | sed -E 's/"complete": true, //; )";
  const std::string gap = truth + R"(s/\}, \{[^}]*"f9"[^}]*\}, /}], "outer_calls": [/')";
  BOOST_TEST(figure(gap, "with_gap") == 2);
  BOOST_TEST(figure(gap, "truncated") == 2);
  BOOST_TEST(figure(gap, "function_recall") == 72.0 / 74, boost::test_tools::tolerance(1e-9));
  const std::string guess = truth + R"(s/"f9"/&, "exact_site": false, "confidence": 0.99/')";
  BOOST_TEST(figure(guess, "whole") == 2);
  BOOST_TEST(figure(guess, "exact") == 0);
  const std::string text = R"(lbrsim script -i case --stitch-lbr | sed 's/.* f9+.*/\t[gap]/')";
  BOOST_TEST(figure(text, "function_recall") == 72.0 / 74, boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(folded_stacks_have_the_profile_error_of_their_samples) {
  simulate("two-descents");
  const double joined = figure("lbrsim script -i case", "profile_error");
  const std::string folded = "lbrsim report -i case --format folded";
  BOOST_TEST(joined > 0.1);
  BOOST_TEST(figure(folded, "profile_error") == joined, boost::test_tools::tolerance(1e-9));
  BOOST_TEST(figure(folded, "missing") == 0);
  BOOST_TEST(figure(folded + " | sed p", "repeated") == 500);
  BOOST_TEST(score_of(folded, "--max-profile-error 100").exit_code == 0);
  BOOST_TEST(contains(score_of(folded, "--max-wrong 100").err, "--max-wrong cannot be met"));
}

BOOST_AUTO_TEST_CASE(a_name_is_the_same_in_any_tools_spelling) {
  for (const char* name :
       {"_ZN2ns3runIiEEvT_", "ns::run<int>", "void ns::run<int>(int) const",
        "ns::run(int) [clone .cold]", "ns::run@@V1", "ns::run::h0123456789abcdef"}) {
    BOOST_TEST(validators::bare_function_name(name) == "ns::run");
  }
  BOOST_TEST(validators::bare_function_name("main.down") == "main.down");
}

BOOST_AUTO_TEST_CASE(a_sweep_says_that_lbr_depth_does_not_change_the_ring) {
  BOOST_TEST(
      contains(here("lbrsim sweep chain-43 --vary lbr_depth=8,16 --seed 1 --stitch none").err,
               "changes only what the resolver is told"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

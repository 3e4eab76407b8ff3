#include "tests/support/gate_fixture.hpp"

namespace lbrsim::test {
namespace {

struct Mutant {
  /// For ring_profiler.
  std::string words;
  /// A small scenario on which its fault shows.
  std::string scenario;
  std::string fault;
  /// What a generated program needs for that.
  std::string features = "none";
};

std::vector<Mutant> mutants() {
  return {
      {"prints-no-frames", "chain-43", "lost-sample"},
      {"loses-a-quarter", "two-callers", "lost-sample"},
      {"json loses-each-thousandth", "long-leaf", "lost-sample"},
      {"json stops-after-one", "chain-43", "lost-sample"},
      {"repeats-each", "chain-43", "repeated-sample"},
      {"json repeats-one-and-loses-the-next", "two-callers", "lost-sample"},
      {"loses-kernel-samples", "system-calls", "lost-sample", "system-calls"},
      {"merges-threads", "many-execs", "lost-sample", "threads"},
      {"dies-on-a-full-ring", "chain-43", "crash"},
      {"json has-no-calls", "chain-43", "lost-frame"},
      {"takes-the-leaf-from-the-ring", "tail-call", "wrong-leaf", "tail-calls"},
      {"moves-the-leaf-on", "long-leaf", "wrong-ip"},
      {"json lags-by-a-sample", "chain-43", "wrong-leaf"},
      {"rarely-loses-the-root", "two-callers", "lost-frame"},
      {"rarely-adds-a-frame", "two-callers", "wrong-frame"},
      {"cuts-deep-stacks", "chain-43", "lost-frame"},
      {"loses-the-root-of-threads", "thread-pool", "lost-frame", "threads"},
      {"reverses-the-ring", "chain-43", "reordered-frames"},
      {"returns rarely-swaps-two-frames", "two-callers", "reordered-frames"},
      {"collapses-recursion", "recursion", "lost-frame", "recursion"},
      {"offsets skips-libraries", "shared-libraries", "lost-frame", "libraries"},
      {"is-a-byte-off", "chain-43", "wrong-frame"},
      {"keeps-the-previous-root", "two-callers", "wrong-frame"},
      {"doubles-the-leaf-in-the-kernel", "system-calls", "wrong-frame", "system-calls"},
      {"garbles-kernel-frames", "system-calls", "wrong-kernel-frame", "system-calls"},
      {"json claims-every-stack-whole", "chain-43", "false-complete"},
      {"json guesses-the-root", "chain-43", "wrong-outer-frame"},
      {"json splits-off-the-root", "chain-43", "needless-gap"},
      {"misses-exec", "fork-exec", "wrong-name", "exec"},
      {"json forgets-the-sites", "chain-43", "lost-site"},
      {"names-the-callee", "chain-43", "wrong-name"},
      {"json names-the-kernel-after-its-caller", "system-calls", "wrong-name", "system-calls"},
      {"has-no-names-in-libraries", "shared-libraries", "lost-name", "libraries"},
      {"puts-libraries-in-the-program", "shared-libraries", "wrong-name", "libraries"},
  };
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(profiler_gate, GateFixture)

BOOST_AUTO_TEST_CASE(a_faithful_profiler_passes_every_scenario) {
  const Outcome outcome = test_of("ring_profiler", "");
  BOOST_TEST(number_in(output_of(outcome), "all ([0-9]+) scenarios passed") >= 50);
  BOOST_TEST(outcome.err == "");
}

BOOST_AUTO_TEST_CASE(a_faithful_profiler_passes_in_every_spelling) {
  for (const char* spelling :
       {"json anchors", "json bare offsets returns", "offsets returns rounded", "bare anchors"}) {
    const Outcome outcome = test_of(
        std::string("ring_profiler ") + spelling,
        "--without deep,chain-43-periodic,random-graph,short-threads,recursion,timer-signals");
    BOOST_TEST(outcome.exit_code == 0, spelling << "\n" << outcome.out << outcome.err);
  }
}

BOOST_AUTO_TEST_CASE(a_name_without_its_offset_of_zero_is_no_guess) {
  const std::string script = "lbrsim script -i {}/perf.data | sed ";
  output_of(test_of(script + "'s/+0x0 / /'", "chain-43 longjmp signals"));
  BOOST_TEST(contains(test_of(script + "'s/ f9+0x7 / f9 /'", "chain-43").out, "FAILED: lost-site"));
}

BOOST_AUTO_TEST_CASE(every_mutant_fails_with_the_name_of_its_fault) {
  for (const Mutant& mutant : mutants()) {
    const Outcome outcome = test_of("ring_profiler " + mutant.words, mutant.scenario);
    BOOST_TEST(outcome.exit_code == 1, mutant.words << outcome.err);
    BOOST_TEST(contains(outcome.out, "FAILED " + mutant.scenario + "\n  " + mutant.fault + ": "));
  }
}

BOOST_AUTO_TEST_CASE(fuzz_finds_every_mutant_and_nothing_in_the_faithful_profiler) {
  for (const Mutant& mutant : mutants()) {
    const Outcome outcome =
        here(R"(lbrsim fuzz --programs 60 --finds 1 -j 1 -o finds --features "$1" --resolver "$2")",
             {mutant.features, "ring_profiler " + mutant.words});
    BOOST_TEST(outcome.exit_code == 1, mutant.words << outcome.err);
    BOOST_TEST(contains(outcome.out, "finds/" + mutant.fault + "-"));
  }
  for (const char* tool :
       {"ring_profiler json bare offsets", "ring_profiler offsets returns rounded anchors"})
    output_of(here(R"(lbrsim fuzz --programs 60 --finds 0 --resolver "$1")", {tool}));
}

BOOST_AUTO_TEST_CASE(a_gain_in_one_sample_hides_no_loss_in_another) {
  // perf's stitching finds 12 more calls for the second sample; the first loses one.
  const Outcome outcome = test_of(R"(lbrsim script --stitch-lbr --format jsonl -i {}/perf.data | )"
                                  R"(sed -E '1s/, \{[^{]*\}\]/]/; 1s/true/false/')",
                                  "chain-43");
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.out, "lost-frame: loses a frame of the ring in 1 of 2 samples"));
}

BOOST_AUTO_TEST_CASE(a_false_ring_excuses_only_its_own_faults) {
  BOOST_TEST(test_of("ring_profiler json", "longjmp").exit_code == 0);
  // The first sample is right, and is left alone.
  const auto fault_of = [&](const std::string& edit) {
    return test_of("ring_profiler json bare {} | sed -E '1!" + edit + "'", "longjmp").out;
  };
  BOOST_TEST(contains(fault_of("s/]/, 4096]/"), "wrong-frame: "));
  BOOST_TEST(contains(fault_of(R"(s/([0-9]+), ([0-9]+)]/\2, \1]/)"), "FAILED"));
}

BOOST_AUTO_TEST_CASE(our_own_stitchers_are_tested_in_the_same_way) {
  output_of(here("lbrsim test --stitch none longjmp precise precise-skylake anchors system-calls"));
  const Outcome outcome = here("lbrsim test --stitch perf chain-43 two-callers");
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.out, "wrong-frame: adds a wrong frame to 100 of 300 samples"));
  BOOST_TEST(contains(outcome.out, "1 of 2 scenarios failed: two-callers"));
}

BOOST_AUTO_TEST_CASE(stock_perf_adds_a_wrong_frame_only_when_it_stitches) {
  SKIP_WITHOUT_PERF();
  const std::string perf = "perf script -f -i {}/perf.data --symfs {}";
  output_of(test_of(perf, "two-callers longjmp system-calls"));
  BOOST_TEST(contains(test_of(perf + " --stitch-lbr", "two-callers").out, "FAILED: wrong-frame\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

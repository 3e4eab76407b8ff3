#include <nlohmann/json.hpp>

#include "replay/capture/replay.hpp"
#include "tests/support/traced_source.hpp"

namespace lbrsim::test {
namespace {

/// The inner eight calls of a deep sample end in `relay`. Thousands of shallow samples show that
/// `shown` calls it, and none shows `hidden`, which has the same frame. No code leads to `hidden`
/// or from it, and it takes its turns at random, so nothing in sight tells the two apart.
constexpr const char* twins = R"(
parameters: {fourth: hidden, prelude: 0}
sampling: {period: manual, samples: 4000, call_graph: dwarf, copy_bytes: 1024}
functions:
  main:
    frame: 2000
    do:
      - {loop: $prelude, do: [call: shown]}
      - {loop: forever, do: [call: [shown, shown, shown, $fourth]]}
  shown: {frame: 16, do: [{call: relay, depth: 1..2}]}
  hidden: {frame: 16, do: [{call: relay, via: pointer}]}
  relay: {frame: 16, do: [recurse: probe, call: f1, recurse: probe]}
  probe: [sample]
chains:
  f: {length: 8, leaf: [sample]}
)";

struct HoldOutFixture : TracedSource {
  static nlohmann::json held_out(Words flags, const std::string& capture) {
    flags.insert(flags.begin(), {"score", capture, "--hold-out", "--json"});
    return nlohmann::json::parse(lines_of(output_of(lbrsim(flags))).back());
  }

  static nlohmann::json row_of(const nlohmann::json& results, const std::string& stitcher) {
    for (const nlohmann::json& row : results.at("results")) {
      if (row.at("stitcher") == stitcher) return row;
    }
    throw std::runtime_error("no row for " + stitcher);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(holding_out, HoldOutFixture)

BOOST_AUTO_TEST_CASE(hidden_calls_are_counted_and_no_truth_is_read) {
  output_in_folder("lbrsim run chain-43 --stitch none -o case; rm case/truth.bin");
  const auto results = held_out({"--keep-calls", "20"}, folder / "case/perf.data");
  BOOST_TEST(results["source"] == "held-out");
  BOOST_TEST(results["kept_calls"] == 20);
  // What the rings hold beyond 20 entries, counted apart from the scorer.
  const Words counts = lines_of(output_in_folder(R"(
    lbrsim script -i case --format jsonl |
      awk '{ n = gsub(/"lbr"/, "") } n > 20 { samples++; calls += n - 20 } END { print samples; print calls }')"));
  BOOST_TEST(results["samples"].dump() == counts.at(0));
  BOOST_TEST(row_of(results, "none")["hidden_calls"].dump() == counts.at(1));
  BOOST_TEST(row_of(results, "none")["found_calls"] == 0);
  BOOST_TEST(row_of(results, "safe")["found_calls"].dump() == counts.at(1));
  BOOST_TEST(row_of(results, "safe")["wrong"] == 0);
  BOOST_TEST(contains(output_in_folder("lbrsim score case --hold-out"), "This is no truth"));
  BOOST_TEST(in_folder("lbrsim score case --hold-out --stitch none --min-exact 1").exit_code == 1);
}

BOOST_AUTO_TEST_CASE(copies_chains_and_anchors_can_be_held_out_too) {
  compile("int main() { for (int round = 0; round < 9000; ++round) dive(45); }");
  for (const std::string recording : {"--call-graph dwarf", "--user-regs sp --anchor-every 3"}) {
    trace_with(recording);
    const auto results = held_out({}, folder / "case");
    BOOST_TEST(results["held_out"] == (recording.ends_with("dwarf") ? "outer calls" : "anchors"));
    const auto best = row_of(results, "best");
    BOOST_TEST(best["hidden_calls"].get<int>() > 0);
    BOOST_TEST(best["found_calls"].get<double>() > 0.95 * best["hidden_calls"].get<double>());
    BOOST_TEST(row_of(results, "none")["found_calls"] == 0);
  }
  compile("int main() { for (int round = 0; round < 3000; ++round) dive(3); }",
          "-O0 -fno-omit-frame-pointer");
  trace_with("--call-graph fp");
  const auto chains = held_out({"--keep-calls", "5"}, folder / "case");
  BOOST_TEST(row_of(chains, "best")["found_calls"].get<int>() > 0);
}

BOOST_AUTO_TEST_CASE(what_cannot_be_held_out_is_refused_with_its_cause) {
  output_in_folder("lbrsim run chain-43 --stitch none -o case; lbrsim run small-loop -o branches");
  for (const auto& [command, cause] :
       {std::pair{"case --hold-out --keep-calls 32", "no sound stack has over 32 calls"},
        {"branches --hold-out", "has no call stacks"},
        {"case --keep-calls 4", "needs --hold-out"},
        {"case --hold-out --stacks -", "cannot go with"}}) {
    const Outcome outcome = in_folder(std::string("lbrsim score ") + command);
    BOOST_TEST(outcome.exit_code == 2);
    BOOST_TEST(contains(outcome.err, cause));
  }
}

BOOST_AUTO_TEST_CASE(safe_finds_twice_perfs_calls_in_real_rings_that_are_cut) {
  SKIP_WITHOUT_CAPTURES();
  for (const std::string kept : {"8", "16"}) {
    const auto results = held_out({"--keep-calls", kept, "--symfs", folder.path()},
                                  capture_path("callstack-tigerlake"));
    const auto safe = row_of(results, "safe");
    BOOST_TEST(100 * safe["wrong"].get<int>() <= results["samples"].get<int>());
    BOOST_TEST(safe["found_calls"].get<int>() >=
               2 * row_of(results, "perf")["found_calls"].get<int>());
  }
}

BOOST_AUTO_TEST_CASE(every_command_that_stitches_warns_where_safe_fails_its_own_check) {
  write("twins.yaml", twins);
  output_in_folder(R"(lbrsim run twins.yaml --stitch none -o case
                      lbrsim run twins.yaml --set fourth=shown --stitch none -o honest)");
  // A stitcher that names the caller where `hidden` never runs must be wrong where it does.
  BOOST_TEST_REQUIRE(row_of(held_out({}, folder / "honest"), "safe")["found_calls"] > 0);
  const std::string warning = "'safe' is not safe on this capture";
  for (const std::string command :
       {"script --stitch safe -i", "report --stitch best -i", "inject --stitch safe -o out -i",
        "top --stdio --stitch safe -i", "score --hold-out"}) {
    BOOST_TEST(contains(in_folder("lbrsim " + command + " case").err, warning), command);
  }
  BOOST_TEST(contains(output_in_folder("lbrsim doctor case"), "do not trust"));
  BOOST_TEST(!contains(in_folder("lbrsim script -i case").err, warning));
  output_in_folder("lbrsim run deep --samples 2000 --stitch none -o sound");
  for (const std::string sound : {"sound", "honest"})
    BOOST_TEST(!contains(in_folder("lbrsim script --stitch safe -i " + sound).err, warning));
}

BOOST_AUTO_TEST_CASE(a_stream_that_passes_its_first_check_is_checked_again) {
  write("twins.yaml", twins);
  output_in_folder("lbrsim run twins.yaml --set prelude=300 --stitch none -o case");
  const std::string capture = folder / "case/perf.data";
  replay::Replay stream(perfdata::Reader{perfdata::Source(capture)},
                        {.stitcher = "safe", .past_only = true});
  for (int left = 250; left > 0; --left) stream.next();
  BOOST_TEST(stream.warnings().empty());
  while (stream.next() != nullptr) {
  }
  BOOST_TEST(contains(stream.warnings().at(0), "'safe' is not safe"));
}

BOOST_AUTO_TEST_CASE(doctor_advises_the_cheapest_step_that_a_recording_lacks) {
  for (const auto& [recording, advice] : {std::pair{"", "--user-regs=sp"},
                                          {"--user-regs sp", "a second event"},
                                          {"--call-graph dwarf,64", "dwarf,1024"}}) {
    const std::string text = output_in_folder(
        "lbrsim run deep --cpu arch-lbr --samples 500 $1 --stitch none -o case >/dev/null; lbrsim "
        "doctor case",
        {recording});
    BOOST_TEST(has_match(text, std::string("cheapest way to do better: .*") + advice), text);
  }
  const std::string enough =
      output_in_folder("lbrsim run chain-43 --stitch none -o case >/dev/null; lbrsim doctor case");
  BOOST_TEST(has_match(enough, "safe finds 100.0% of the hidden calls"));
  BOOST_TEST(contains(enough, "a good result is no proof"));
  BOOST_TEST(!contains(enough, "cheapest"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

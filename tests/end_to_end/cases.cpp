#include <filesystem>

#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// The JSON of `score`, without what depends on the machine's speed.
std::string scores_of(const std::string& arguments, const Words& values) {
  return output_of(shell(R"("$LBRSIM" score --json )" + arguments +
                             R"( | sed -E 's/"cpu_seconds": [^,]+, "peak_bytes": [0-9]+//g')",
                         values));
}

Words entries_of(const std::string& folder) {
  return lines_of(output_of(execute({"ls", "-A", folder})));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cases, Scratch)

BOOST_AUTO_TEST_CASE(the_same_seed_gives_the_same_bytes) {
  for (const auto& [name, seed] :
       {std::pair("a", "5"), std::pair("deeper/b", "5"), std::pair("c", "6")}) {
    output_of(lbrsim(
        {"run", scenario_path("deep"), "--samples", "2e3", "--seed", seed, "-o", folder / name}));
  }
  BOOST_TEST(execute({"diff", "-r", folder / "a", folder / "deeper/b"}).exit_code == 0);
  BOOST_TEST(execute({"cmp", folder / "a/perf.data", folder / "c/perf.data"}).exit_code == 1);
}

BOOST_AUTO_TEST_CASE(a_moved_case_scores_the_same) {
  const std::string before = scores_of("\"$1\"", {simulate("longjmp")});
  std::filesystem::rename(folder / "case", folder / "moved here");
  BOOST_TEST(scores_of("\"$1\"", {folder / "moved here"}) == before);
  BOOST_TEST(contains(
      before,
      R"("stitcher": "perf", "exact": 1, "truncated": 0, "wrong": 30, "wrong_in_lbr": 30)"));
}

BOOST_AUTO_TEST_CASE(a_case_stored_in_format_1_still_opens) {
  const std::string stored = source_path("tests/data/format-1");
  BOOST_TEST(
      contains(scores_of("\"$1\"/chain-43", {stored}), R"("stitcher": "perf", "exact": 2,)"));
  BOOST_TEST(contains(scores_of("\"$1\"/small-loop", {stored}),
                      R"("filter": "default", "loops": 3, "missed": 0)"));
  BOOST_TEST(lbrsim({"run", stored + "/chain-43/source/chain-43.yaml"}).exit_code == 0);
}

BOOST_AUTO_TEST_CASE(output_replaces_an_earlier_case_and_nothing_else) {
  const auto run_into = [&](const std::string& name) {
    return lbrsim({"run", scenario_path("chain-43"), "-o", folder / name});
  };
  simulate("longjmp");
  BOOST_TEST(run_into("case/").exit_code == 0);
  BOOST_TEST(entries_of(folder / "case/source") == Words{"chain-43.yaml"});
  write("case/notes.txt", "mine");
  write("documents/perf.data", "mine");
  write("file", "mine");
  BOOST_TEST(contains(run_into("case").err, "holds 'notes.txt'"));
  BOOST_TEST(contains(run_into("documents").err, "is not a case folder"));
  BOOST_TEST(run_into("file").exit_code == 2);
  for (const char* name : {"case/notes.txt", "documents/perf.data", "file"})
    BOOST_TEST(read_file(folder / name) == "mine");
}

BOOST_AUTO_TEST_CASE(a_failed_write_or_an_interrupt_leaves_the_earlier_case_alone) {
  const std::string earlier = read_file(simulate("longjmp") + "/perf.data");
  const Words arguments{scenario_path("deep"), folder / "case"};
  const Outcome full = shell(R"(ulimit -f 100; "$LBRSIM" run "$1" -o "$2")", arguments);
  BOOST_TEST(full.exit_code == 2);
  BOOST_TEST(contains(full.err, "cannot write: File too large"));
  const Outcome interrupted =
      shell(R"(set -m; "$LBRSIM" run "$1" -o "$2" --samples 1e5 --period 1e7 &
                                       until compgen -G "$2.partial-*"; do sleep 0.01; done
                                       kill -INT $!; wait $!)",
            arguments);
  BOOST_TEST(interrupted.exit_code == 130);
  BOOST_TEST(entries_of(folder.path()) == Words{"case"});
  BOOST_TEST((read_file(folder / "case/perf.data") == earlier));
}

BOOST_AUTO_TEST_CASE(a_damaged_case_names_its_file) {
  const std::string truth = read_file(simulate("longjmp") + "/truth.bin");
  write("case/truth.bin", truth.substr(0, truth.size() - 9));
  BOOST_TEST(contains(lbrsim({"score", folder / "case"}).err, "truth.bin: byte "));
  write("case/case.json", R"({"format": 2})");
  BOOST_TEST(contains(lbrsim({"truth", folder / "case"}).err,
                      "case.json: has format 2, which needs a newer lbrsim"));
  BOOST_TEST(lbrsim({"score", folder / "absent"}).exit_code == 2);
}

BOOST_AUTO_TEST_CASE(no_check_passes_for_want_of_anything_to_check) {
  BOOST_TEST(contains(
      lbrsim({"score", simulate("chain-43"), "--stacks", write("empty", ""), "--max-wrong", "0"})
          .err,
      "holds no stacks"));
  BOOST_TEST(
      lbrsim({"run", write("s.yaml", "functions: {main: [exit]}\nexpect: {none: {wrong: 0}}")})
          .exit_code == 1);
  std::filesystem::remove_all(folder / "case/binaries");
  BOOST_TEST(contains(lbrsim({"score", folder / "case"}).err, "no symbols for binaries/"));
  write("case/truth.bin", read_file(simulate("deep", "other") + "/truth.bin"));
  BOOST_TEST(
      contains(lbrsim({"score", folder / "case"}).err, "its truth is not that of its perf.data"));
}

BOOST_AUTO_TEST_CASE(a_failed_expectation_exits_1_with_its_place_and_how_to_repeat_it) {
  const std::string path = write(
      "my test.yaml",
      "sampling: {samples: 10}\nfunctions: {main: [work: 1e6]}\nexpect:\n  none: {wrong: 5..}\n");
  const Outcome outcome = lbrsim({"run", path});
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.err, "my test.yaml:4:10: expected none wrong: 5.., found 0"));
  BOOST_TEST(contains(outcome.err, "lbrsim run '" + path + "' --seed 1"));
  BOOST_TEST(contains(lbrsim({"run", path, "--cpu", "haswell"}).err, "expectations not checked"));
}

BOOST_AUTO_TEST_CASE(usage_errors_exit_2_and_an_absent_perf_77) {
  for (const Words& arguments : {Words{}, Words{"rnu"}, Words{"run"}, Words{"run", "absent.yaml"},
                                 Words{"run", scenario_path("deep"), "--samples", "-1"},
                                 Words{"run", scenario_path("deep"), "--cpu", "amd-zen4"},
                                 Words{"script", "--stitch", "prf"}}) {
    const Outcome outcome = lbrsim(arguments);
    BOOST_TEST((outcome.exit_code == 2 && outcome.out.empty() && !outcome.err.empty()),
               outcome.err);
  }
  BOOST_TEST(shell(R"(PATH=/absent "$LBRSIM" run "$1" --check-perf)", {scenario_path("chain-43")})
                 .exit_code == 77);
}

BOOST_AUTO_TEST_CASE(truth_and_script_print_the_same_line_for_an_exact_stack) {
  const Words truth = lines_of(output_of(lbrsim({"truth", simulate("chain-43")})));
  const Words stitched = lines_of(
      output_of(lbrsim({"script", "-i", folder / "case", "--format", "jsonl", "--stitch-lbr"})));
  BOOST_TEST(stitched.at(0) == truth.at(0));
  BOOST_TEST(
      contains(stitched.at(1), R"("symbol": "f43", "complete": true, "calls": [{"from": "0x40)"));
  BOOST_TEST(contains(stitched.at(1), R"("symbol": "f11", "origin": "lbr"}, )"));
  BOOST_TEST(contains(stitched.at(1), R"("symbol": "f10", "origin": "stitched"}, )"));
  BOOST_TEST(contains(output_of(lbrsim({"script", "-i", folder / "case", "--format", "jsonl"})),
                      R"("symbol": "f43", "complete": false)"));
}

BOOST_AUTO_TEST_CASE(check_perf_reports_the_first_sample_that_differs) {
  SKIP_WITHOUT_PERF();
  // A perf that drops one frame of the second sample.
  write("bin/perf", "#!/bin/sh\nPATH=${PATH#*:} perf \"$@\" | sed 40d\n");
  const Outcome outcome =
      shell(R"(chmod +x "$1/perf"; PATH="$1:$PATH" "$LBRSIM" score "$2" --check-perf)",
            {folder / "bin", simulate("chain-43")});
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.err, "at sample 2: thread 1000"));
  BOOST_TEST(contains(outcome.err, "perf   (43 frames)"));
  write("bin/perf", "#!/bin/sh\nPATH=${PATH#*:} perf \"$@\" | sed -n 1,40p; exit 139\n");
  BOOST_TEST(
      contains(shell(R"(chmod +x "$1/perf"; PATH="$1:$PATH" "$LBRSIM" score "$2" --check-perf)",
                     {folder / "bin", folder / "case"})
                   .err,
               "sample 2: perf ended here, with exit code 139"));
}

BOOST_AUTO_TEST_CASE(stock_perf_reads_a_case_with_symbols_and_without_a_warning) {
  SKIP_WITHOUT_PERF();
  simulate(
      "sampling: {samples: 200}\nfunctions: {main: [call: read]}\nlibraries: {libc.so: {functions: "
      "{read: [work: 500, syscall: 500]}}}");
  for (const char* command : {"script", "report --stdio"}) {
    const Outcome outcome = shell(
        std::string("perf ") + command + R"( -i "$1/perf.data" --symfs "$1")", {folder / "case"});
    BOOST_TEST(outcome.err == "");
    BOOST_TEST(contains(outcome.out, "do_syscall_64"));
    BOOST_TEST(contains(outcome.out, " read"));
  }
  BOOST_TEST(
      shell(R"(perf report --stdio -i "$1/perf.data" --symfs "$1")", {simulate("chain-43")}).err ==
      "");
}

BOOST_AUTO_TEST_CASE(another_tools_stacks_score_as_ours_do) {
  SKIP_WITHOUT_PERF();
  const Words paths{simulate("recursion"), folder / "perf"};
  const auto classes = [](const std::string& json) {
    return json.substr(json.find("\"exact\""),
                       json.find("\"false_complete\"") - json.find("\"exact\""));
  };
  const std::string ours = classes(scores_of("\"$1\" --stitch perf", paths));
  for (
      const char* tool :
      {R"(perf script -i "$1/perf.data" --symfs "$1" --stitch-lbr)",
       R"(printf '\xef\xbb\xbf'; "$LBRSIM" script -i "$1" --stitch-lbr -F pid,tid,time,ip,srcline --ns | sed 's/$/\r/')",
       R"("$LBRSIM" script -i "$1" --stitch-lbr --format jsonl)",
       // Return addresses in place of call sites.
       R"("$LBRSIM" inject -i "$1" --stitch-lbr -o - | perf script -i - --symfs "$1" --max-stack 1000)"}) {
    output_of(shell(std::string("(") + tool + ") >\"$2\"", paths));
    BOOST_TEST(classes(scores_of(R"("$1" --stacks "$2")", paths)) == ours, tool);
  }
}

BOOST_AUTO_TEST_CASE(missing_stacks_are_empty_and_thresholds_set_the_exit_code) {
  const std::string first_of_two =
      R"("$LBRSIM" truth "$1" | sed -n 1p | "$LBRSIM" score "$1" --stacks - --json )";
  const Words paths{simulate("chain-43")};
  const Outcome half =
      shell(first_of_two + "--min-exact 50% --max-wrong 0 --max-missing 50", paths);
  BOOST_TEST(contains(output_of(half), R"("exact": 1, "truncated": 1, "wrong": 0)"));
  BOOST_TEST(contains(half.err, "no stack for 1 sample;"));
  BOOST_TEST(shell(first_of_two + "--min-exact 51 --max-missing 50", paths).exit_code == 1);
  BOOST_TEST(lbrsim({"run", scenario_path("longjmp"), "--max-wrong", "90"}).exit_code == 1);
  BOOST_TEST(contains(lbrsim({"score", paths[0], "--stacks", write("bad", "\n{\"tid\": 1}")}).err,
                      "bad:2:1: key 'time' not found"));
  BOOST_TEST(contains(
      lbrsim({"score", paths[0], "--stacks", write("other", "a 5 9.000001:\n\t1000 f\n")}).err,
      "none of its stacks"));
}

BOOST_AUTO_TEST_CASE(a_scenario_can_be_set_to_a_mode_that_its_expectations_do_not_fit) {
  const Outcome outcome = lbrsim({"run", "deep", "--set", "mode=branches", "--samples", "50"});
  BOOST_TEST(contains(output_of(outcome), "loop filter"));
  BOOST_TEST(contains(outcome.err, "expectations not checked"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

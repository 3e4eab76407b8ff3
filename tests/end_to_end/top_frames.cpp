#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/files/installation.hpp"
#include "base/text/text.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

// `top --stdio`. Frames of a file or a scenario follow its own clock, so they are the same each
// time.

namespace lbrsim::test {
namespace {

constexpr const char* two_phase_scenario = R"(format: 1
sampling: {period: manual}
functions:
  main: [call: early, call: late]
  early: [{loop: 100, do: [sample]}]
  late: [{loop: forever, do: [sample]}]
)";

std::string top_output(Words arguments) {
  arguments.insert(arguments.begin(), {"top", "--stdio"});
  return output_of(lbrsim(std::move(arguments)));
}

std::string last_frame_of(const std::string& output) {
  return output.substr(output.rfind("# Frame "));
}

/// The lines that hold `part`, from `part` on or whole, with single blanks and in order.
Words sorted_lines_with(const std::string& text, const std::string& part, bool is_whole) {
  Words found;
  for (const std::string& line : lines_of(text)) {
    if (line.find(part) == std::string::npos) continue;
    std::string& words = found.emplace_back();
    const std::string_view rest = std::string_view(line).substr(is_whole ? 1 : line.find(part));
    for (const std::string_view word : split_list(rest, ' ')) words.append(word).append(" ");
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(top_frames, Scratch)

BOOST_AUTO_TEST_CASE(perfs_rule_needs_lbr_call_graphs_and_stitching_is_off_by_default) {
  const std::string scenario = scenario_path("chain-43");
  for (const Words& flags : {Words{"--stitch-lbr"},
                             {"--stitch", "perf", "-g"},
                             {"--stitch-lbr", "--call-graph", "fp"},
                             {"--stitch-lbr", "--scenario", scenario}}) {
    const Outcome outcome = shell(R"("$LBRSIM" top "$@")", flags);
    BOOST_TEST(outcome.exit_code == 2);
    BOOST_TEST(outcome.err == "lbrsim: --stitch-lbr must be used with --call-graph lbr\n");
  }
  // Every second sample is 43 calls deep, and the ring holds 32.
  const std::string plain = top_output({"--scenario", scenario, "--samples", "10", "-E", "1"});
  BOOST_TEST(has_match(plain, "in all: +50.0% exact +50.0% truncated +0.0% wrong +85.1% recall"));
  const std::string stitched = top_output(
      {"--scenario", scenario, "--samples", "10", "--call-graph", "lbr", "--stitch-lbr"});
  BOOST_TEST(has_match(stitched, "in all: +100.0% exact"));
  BOOST_TEST(contains(stitched, "f2 [50% stitched]"));
  BOOST_TEST(contains(output_of(lbrsim({"top", "--help"})), "after longjmp or an exception"));
}

BOOST_AUTO_TEST_CASE(flags_that_do_not_go_together_are_refused) {
  const std::string capture = simulate("small-loop");
  for (const auto& [flags, cause] : std::vector<std::pair<Words, std::string>>{
           {{"-i", capture, "--", "true"}, "give only one source"},
           {{"-i", capture, "-F", "10"}, "sampled already"},
           {{"-i", capture, "--call-graph", "lbr"}, "has no LBR call stacks"},
           {{"--call-graph", "branch"}, "must be used with -b"},
           {{"-i", capture, "-b", "--call-graph", "lbr"}, "either call stacks or plain branches"},
           {{"-i", capture, "--seed", "2"}, "must be used with --scenario"},
           {{"-i", capture, "-d", "0"}, "a time from 10ms to 1h"},
           {{"-i", capture, "-e", "cycles"}, "unknown event"},
           {{"-i", simulate("chain-43", "stacks"), "-b"}, "no plain branches"},
           {{"-i", folder / "absent"}, "No such file"}}) {
    const Outcome outcome = shell(R"("$LBRSIM" top "$@")", flags);
    BOOST_TEST(outcome.exit_code == 2);
    BOOST_TEST(contains(outcome.err, cause));
  }
}

BOOST_AUTO_TEST_CASE(old_samples_fade_by_the_decay_each_frame) {
  const std::string scenario = write("phases.yaml", two_phase_scenario);
  const auto early_share = [&](const std::string& decay) {
    const std::string frames = top_output(
        {"--scenario", scenario, "-F", "100", "--frames", "3", "--decay", decay, "--no-children"});
    BOOST_TEST(has_match(last_frame_of(frames), "^# Frame 3: .*\n# 300 samples"));
    return number_in(last_frame_of(frames), "([0-9.]+)% .*\\] early");
  };
  BOOST_TEST(early_share("0") == 33.33);
  BOOST_TEST(early_share("50") == 14.29);  // 25 of 25 + 50 + 100
  BOOST_TEST(early_share("100") == -1);
}

BOOST_AUTO_TEST_CASE(without_decay_the_rows_are_those_of_report) {
  for (const char* scenario : {"recursion", "fork-exec", "system-calls", "pipe"}) {
    const std::string capture = simulate(scenario);
    const std::string report = output_of(lbrsim({"report", "-i", capture, "-g", "none"}));
    const std::string frames =
        top_output({"-i", capture, "--decay", "0", "-E", "1000", "-d", ".01"});
    BOOST_TEST(!sorted_lines_with(report, "] ", true).empty());
    BOOST_TEST(sorted_lines_with(last_frame_of(frames), "] ", true) ==
                   sorted_lines_with(report, "] ", true),
               boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(live_accuracy_is_the_score_of_the_same_run) {
  const std::string scenario = scenario_path("recursion");
  const std::string score =
      output_of(lbrsim({"run", scenario, "--samples", "500", "--stitch", "perf", "--json"}));
  const std::string frame = top_output(
      {"--scenario", scenario, "--samples", "500", "--call-graph", "lbr", "--stitch-lbr"});
  for (const std::string kind : {"exact", "truncated", "wrong"}) {
    const double count = number_in(score.substr(score.find("stitcher")), kind + "\": ?([0-9]+)");
    BOOST_TEST(count > 0);
    BOOST_TEST(number_in(frame, "in all:.* ([0-9.]+)% " + kind) == count / 5);
  }
}

BOOST_AUTO_TEST_CASE(branches_carry_the_annotations_of_report) {
  const std::string capture = simulate("small-loop");
  const Words expected = sorted_lines_with(
      output_of(lbrsim({"report", "-i", capture, "--branch-history"})), " (", false);
  for (const Words& flags :
       {Words{"-i", capture, "-b", "--call-graph", "branch"},
        {"-i", capture},
        {"--scenario", scenario_path("small-loop"), "--samples", "1000", "-b", "-g"}}) {
    const std::string frame = top_output(flags);
    BOOST_TEST(has_match(frame, "\\(cycles:[0-9]+"));
    BOOST_TEST(has_match(frame, "predicted:[0-9.]+%"));
    Words shown = sorted_lines_with(frame, " (", false);
    shown.emplace_back("(approx.): 1000 ");  // in report's heading
    BOOST_TEST(std::ranges::is_permutation(shown, expected));
  }
}

BOOST_AUTO_TEST_CASE(a_pipe_shows_what_its_file_shows) {
  const std::string capture = simulate("pipe");
  const std::string piped =
      output_of(shell(R"(cd "$1" && cat perf.data | "$LBRSIM" top -i - | tail -n +2)", {capture}));
  BOOST_TEST(contains(piped, "[.] f"));
  BOOST_TEST(top_output({"-i", capture}).ends_with(piped));
}

BOOST_AUTO_TEST_CASE(a_long_silence_is_one_frame_and_losses_are_shown) {
  write_capture(
      folder / "gap.data", plain_metadata(),
      {sample_at(1), perfdata::Lost{{7, 7, 2}, 1234}, sample_at(std::uint64_t{1} << 62U)});
  const std::string frames = top_output({"-i", folder / "gap.data"});
  BOOST_TEST(has_match(last_frame_of(frames), "^# Frame 2: .*\n# 2 samples, 1,234 lost"));
}

BOOST_AUTO_TEST_CASE(a_reader_that_leaves_ends_the_run_and_no_file_stays) {
  make_folders(folder / "scratch");
  const Outcome outcome = shell(R"(TMPDIR=$2 "$LBRSIM" top --scenario "$1" -F 10 | head -n 1)",
                                {scenario_path("chain-43"), folder / "scratch"});
  BOOST_TEST(outcome.exit_code == 128 + SIGPIPE);
  BOOST_TEST(outcome.err == "");
  BOOST_TEST(std::filesystem::is_empty(folder / "scratch"));
}

BOOST_AUTO_TEST_CASE(a_program_is_sampled_until_it_ends) {
  SKIP_WITHOUT_PERF_EVENTS();
  const Outcome outcome = lbrsim({"top", "--", "sh", "-c", R"(echo said; "$0" 200000; exit 3)",
                                  companion_path("microbenchmarks/chain")});

  BOOST_TEST(has_match(output_of(outcome), "% +chain +chain +\\[\\.\\] spin$"));
  BOOST_TEST(!has_match(outcome.out, "^said"));
  BOOST_TEST(contains(outcome.err, "said\n"));
  BOOST_TEST(contains(outcome.err, "sh exited with status 3"));
  BOOST_TEST(contains(lbrsim({"top", "--", folder / "absent"}).err, "cannot run"));
  BOOST_TEST(contains(lbrsim({"top", "-p", "2147483647"}).err, "there is no process"));
}

BOOST_AUTO_TEST_CASE(every_process_is_sampled_with_its_symbols) {
  SKIP_WITHOUT_PERF_EVENTS();
  // In a namespace of its own, the test's processes are all that it can see.
  const std::string alone = "unshare --pid --fork --mount-proc ";
  SKIP_UNLESS(shell(alone + "true").exit_code == 0, "a PID namespace is not allowed");
  const Outcome outcome = shell(alone + R"(sh -c '"$0" 50000000000 &
                                  until grep -qx chain /proc/$!/comm; do :; done
                                  "$LBRSIM" top -a --comms chain -- "$0" 100000' "$1")",
                                {companion_path("microbenchmarks/chain")});
  SKIP_UNLESS(outcome.exit_code != 77, "sampling every process is not allowed");
  BOOST_TEST(contains(output_of(outcome), "all processes"));
  BOOST_TEST(has_match(outcome.out, "chain +chain +\\[\\.\\] spin$"));
  BOOST_TEST(!contains(outcome.out, "[unknown]"));
}

BOOST_AUTO_TEST_CASE(a_program_outside_the_pid_namespace_is_not_taken_for_one_inside) {
  SKIP_WITHOUT_PERF_EVENTS();
  const std::string alone = "unshare --pid --fork --mount-proc ";
  SKIP_UNLESS(shell(alone + "true").exit_code == 0, "a PID namespace is not allowed");
  // The program inside ends once the one outside has run.
  const Outcome outcome = shell(R"(cd "$1"; mkfifo started finished
      (read -r <started && "$2" 1000000 && echo >finished) >/dev/null & trap 'kill $! 2>/dev/null' EXIT
      )" + alone + R"("$LBRSIM" top -a -- sh -c 'echo >started; read -r line <finished')",
                                {folder.path(), companion_path("microbenchmarks/chain")});
  SKIP_UNLESS(outcome.exit_code != 77, "sampling every process is not allowed");
  BOOST_TEST(contains(output_of(outcome), "[outside]"));
  BOOST_TEST(!contains(outcome.out, "chain"));
}

BOOST_AUTO_TEST_CASE(the_lbr_is_unavailable_exactly_where_record_finds_it_so) {
  SKIP_WITHOUT_PERF_EVENTS();
  const int expected = can_record(true) ? 0 : 77;
  BOOST_TEST(lbrsim({"top", "--call-graph", "lbr", "--stitch-lbr", "--", "true"}).exit_code ==
             expected);
  BOOST_TEST(lbrsim({"record", "--", "true"}).exit_code == expected);
  const int for_branches = lbrsim({"record", "-b", "--", "true"}).exit_code;
  BOOST_TEST((for_branches == 0 || for_branches == 77));
  BOOST_TEST(lbrsim({"top", "-b", "--call-graph", "branch", "--", "true"}).exit_code ==
             for_branches);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

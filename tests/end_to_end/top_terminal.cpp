#include <csignal>

#include "base/files/installation.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/tmux.hpp"

// These drive `top` in a real terminal.

namespace lbrsim::test {
namespace {

/// Of eight samples, `leaf` has three through `left` and one through `right`, and `other` has four.
constexpr const char* forked_scenario = R"(format: 1
sampling: {period: manual}
functions:
  main: [call: left, call: right, call: other]
  left: [{loop: 3, do: [call: leaf]}]
  right: [call: leaf]
  leaf: [sample]
  other: [{loop: 4, do: [sample]}]
)";

constexpr const char* shown_samples = "^([0-9,]+) samples";

struct TopTerminalFixture : Scratch {
  std::string forked = write("forked.yaml", forked_scenario);
  std::string chain = companion_path("microbenchmarks/chain");

  static void await_samples_above(const TmuxTerminal& terminal, double count) {
    terminal.await([&](const std::string& text) { return number_in(text, shown_samples) > count; },
                   "more samples");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(top_terminal, TopTerminalFixture)

BOOST_AUTO_TEST_CASE(trees_open_on_callees_or_callers_and_close_again) {
  SKIP_WITHOUT("tmux");
  const TmuxTerminal terminal(R"(lbrsim top --scenario "$1" --samples 80)", {forked});
  terminal.await("^Ended: forked on a model of skylake");
  terminal.press({"/", "MAIN", "Enter"});
  terminal.await_no("other");
  terminal.press({"End", "Enter"});
  BOOST_TEST(!has_match(
      terminal.await("^ +50.00%  other\n +\\+ +37.50%  left\n +\\+ +12.50%  right"), "leaf"));
  terminal.press({"Down", "Down", "Right"});
  terminal.await("- +37.50%  left\n +37.50%  leaf\n +\\+ +12.50%  right");
  terminal.press({"Left", "Left", "Left"});
  terminal.await_no("left");

  terminal.press({"Escape"});
  terminal.await(R"(\[\.\] other)");
  terminal.press({"c", "Home", "e"});
  const std::string callers =
      terminal.await("\\] leaf\n +- +37.50%  left\n +37.50%  main\n(.*\n)* +- +12.50%  right\n");
  BOOST_TEST(contains(callers, "Overhead"));
  terminal.press({"C"});
  terminal.await_no("left");
  terminal.press({"q"});
  terminal.check_restored(0);
}

BOOST_AUTO_TEST_CASE(a_running_scenario_shows_its_accuracy_and_can_be_paused) {
  SKIP_WITHOUT("tmux");
  const TmuxTerminal terminal(
      R"(lbrsim top --scenario "$1" --call-graph lbr --stitch-lbr -d 0.05 -F 1000)",
      {scenario_path("chain-43")});
  terminal.await("^Model, recent: *100.0% exact +0.0% truncated +0.0% wrong");
  terminal.press({"p"});
  const double paused_at = number_in(terminal.await("^Paused"), shown_samples);
  // The keys still work, on the frame that was showing.
  terminal.press({"/", "_start", "Enter", "Enter"});
  BOOST_TEST(number_in(terminal.await("f3 \\[[0-9]+% stitched\\]"), shown_samples) == paused_at);
  terminal.press({"p"});
  await_samples_above(terminal, paused_at);
  terminal.press({"C-c"});
  terminal.check_restored(128 + SIGINT);
}

BOOST_AUTO_TEST_CASE(the_view_follows_a_resize_and_has_a_help_page) {
  SKIP_WITHOUT("tmux");
  const TmuxTerminal terminal(R"(lbrsim top --scenario "$1" --samples 10)",
                              {scenario_path("chain-43")});
  terminal.await("^Ended");
  for (const auto& [width, height] : {std::pair{8, 1}, {12, 3}, {60, 12}, {120, 45}}) {
    terminal.tmux({"resize-window", "-x", std::to_string(width), "-y", std::to_string(height)});
    terminal.press({"End"});
    terminal.await(
        [&, rows = height](const std::string& text) {
          const Words lines = lines_of(text);
          return std::ssize(lines) == rows && lines.back().starts_with(" q quit");
        },
        "the status line at the bottom");
  }
  terminal.press({"?"});
  BOOST_TEST(contains(terminal.await("Known limits of stitching"), "Pause the view"));
  terminal.press({"q"});
  terminal.await("Children +Self");
  terminal.press({"q"});
  terminal.check_restored(0);
}

BOOST_AUTO_TEST_CASE(every_signal_that_can_be_caught_restores_the_terminal) {
  SKIP_WITHOUT("tmux");
  for (const int number : {SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGSEGV, SIGABRT}) {
    const TmuxTerminal terminal(R"(lbrsim top --scenario "$1" -F 100)", {forked});
    terminal.await("q quit");
    terminal.signal(std::to_string(number));
    terminal.check_restored(128 + number);
  }
}

BOOST_AUTO_TEST_CASE(an_error_in_mid_run_is_told_on_the_restored_screen) {
  SKIP_WITHOUT("tmux");
  const std::string capture = simulate("pipe") + "/perf.data";
  // A record shorter than its own header follows the capture, once the test says so.
  const TmuxTerminal terminal(
      R"({ cat "$1"; until [ -e "$2" ]; do sleep 0.05; done; printf '\11\0\0\0\0\0\1\0%064d'; } |
         lbrsim top -i -)",
      {capture, folder / "go"});
  terminal.await("^Running: standard input");
  write("go", "");
  BOOST_TEST(contains(terminal.check_restored(2), "lbrsim: standard input: byte"));
}

BOOST_AUTO_TEST_CASE(a_silent_pipe_does_not_keep_the_view_from_quitting) {
  SKIP_WITHOUT("tmux");
  const TmuxTerminal terminal(R"(lbrsim top -i - < <(cat "$1"; sleep 600))",
                              {simulate("pipe") + "/perf.data"});
  terminal.await("^Running: standard input");
  terminal.press({"q"});
  terminal.check_restored(0);
}

BOOST_AUTO_TEST_CASE(an_unfit_terminal_is_refused_and_left_alone) {
  SKIP_WITHOUT("tmux");
  for (const char* type : {"dumb", "no-such-terminal"}) {
    const TmuxTerminal terminal(R"(TERM=$2 lbrsim top --scenario "$1")", {forked, type});
    BOOST_TEST(contains(terminal.check_restored(2), "use --stdio"));
  }
}

BOOST_AUTO_TEST_CASE(names_in_a_capture_cannot_control_the_terminal) {
  SKIP_WITHOUT("tmux");
  write_capture(
      folder / "names.data", plain_metadata(),
      {perfdata::Comm{{7, 7, 1}, "\x1b[2J\xc3\xa9"},
       perfdata::Mmap{{7, 7, 2}, false, true, 0x1000, 0x1000, 0, "/\x1b]2;owned\a"}, sample_at(3)});
  const TmuxTerminal terminal(R"(lbrsim top -i "$1")", {folder / "names.data"});
  const std::string screen = terminal.await("100.00%");
  BOOST_TEST(contains(screen, "\\x1b[2J\xc3\xa9"));
  BOOST_TEST(contains(screen, R"(\x1b]2;owned\x07+0x0)"));
  terminal.press({"w"});
  terminal.await("no symbols for /.x1b");
  terminal.press({"w", "q"});
  terminal.check_restored(0);
  BOOST_TEST(terminal.tmux({"display", "-p", "#{pane_title}"}) != "owned\n");
}

BOOST_AUTO_TEST_CASE(a_view_that_falls_behind_counts_what_it_drops) {
  SKIP_WITHOUT("tmux");
  const TmuxTerminal terminal(
      R"(lbrsim top --scenario "$1" --call-graph lbr --stitch best -F 1e9 -d 0.01)",
      {scenario_path("chain-43")});
  terminal.await("lost, [1-9][0-9,]* dropped");
  terminal.press({"q"});
  BOOST_TEST(contains(terminal.check_restored(0), "the view fell behind, and dropped"));
}

BOOST_AUTO_TEST_CASE(a_live_program_is_sampled_and_its_output_waits_for_the_end) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT("tmux");
  const TmuxTerminal terminal(
      R"(lbrsim top -g -d 0.1 --no-children -- sh -c 'echo said $((6 * 7)); exec "$0" 50000000000' "$1")",
      {chain});
  BOOST_TEST(
      !has_match(terminal.await("^\\+ +[0-9.]+% +chain +chain +\\[\\.\\] spin$"), "said 42"));
  terminal.press({"Enter"});
  terminal.await("%  f1\n.*%  run\n.*%  main");
  terminal.press({"q"});
  BOOST_TEST(contains(terminal.check_restored(0), "said 42"));
}

BOOST_AUTO_TEST_CASE(a_running_process_is_joined_and_kernel_losses_are_counted) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT("tmux");
  // The program is ended once the test has stopped the view for longer than its buffers last.
  const TmuxTerminal terminal(R"sh(
      "$1" 50000000000 & program=$!
      trap 'kill $program' EXIT HUP
      echo $program >"$2"
      lbrsim top -g -d 0.1 -F 10000 -m 1 -p $program)sh",
                              {chain, folder / "program"});
  terminal.await(R"(chain +chain +\[\.\] spin$)");
  terminal.signal("STOP");
  output_of(shell(R"sh(program=$(cat "$1")
                       ticks() { cut -d ' ' -f 14 "/proc/$program/stat"; }
                       enough=$(($(ticks) + 100))
                       while (($(ticks) < enough)); do sleep 0.05; done
                       kill "$program")sh",
                  {folder / "program"}));
  terminal.signal("CONT");
  terminal.await("^Ended: process [0-9]+.*\n[0-9,]+ samples, [1-9][0-9,]* lost");
  terminal.press({"q"});
  terminal.check_restored(0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include <fmt/core.h>

#include <algorithm>

#include "sim/machine/machine.hpp"
#include "sim/trace/trace_request.hpp"
#include "tests/support/harness.hpp"
#include "validators/referee/trace_check.hpp"
#include "validators/trace/trace_score.hpp"

namespace lbrsim::test {
namespace {

using perfdata::TraceKind;
constexpr std::array trace_kinds{TraceKind::bts, TraceKind::intel_pt};

struct TraceScratch : Scratch {
  /// With a period of 1 every instruction is a sample, so no moment escapes the score.
  std::string trace(const std::string& name, const sim::TraceRequest& request,
                    std::uint64_t period = 1, std::uint64_t samples = 4000) const {
    sim::Scenario scenario = sim::load_scenario(scenario_path(name));
    scenario.sampling.period = period;
    scenario.sampling.skid = {};
    scenario.samples = samples;
    sim::simulate_trace(scenario, request, folder / "case");
    return folder / "case";
  }

  /// perf's score, then ours.
  static std::pair<validators::Score, validators::Score> scores_of(const std::string& path) {
    const auto scores = validators::score_thread_stacks(validators::Case(path)).scores;
    BOOST_TEST(scores.at(1).unscored == 0U);
    return {scores.at(0), scores.at(1)};
  }

  static void check_perf(const std::string& path) {
    const auto check =
        validators::check_trace_against_perf(path + "/perf.data", {.search = {.symfs = path}});
    BOOST_TEST(check.difference == "");
    BOOST_TEST(check.samples > 0U);
  }
};

/// Each line's depth and name, as "2 parse".
Words indents_in(const std::string& text) {
  Words indents;
  for (const std::string& line : lines_of(text)) {
    const std::size_t start = line.find_first_not_of(' ');
    if (start != std::string::npos) {
      indents.push_back(
          fmt::format("{} {}", start / 4, line.substr(start, line.find(' ', start) - start)));
    }
  }
  return indents;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(thread_stacks, TraceScratch)

BOOST_AUTO_TEST_CASE(every_instruction_has_its_true_stack_where_perf_keeps_stale_frames) {
  for (const TraceKind kind : trace_kinds) {
    for (const char* name : {"longjmp", "longjmp-into-recursion", "exceptions", "retpoline"}) {
      BOOST_TEST_CONTEXT(name) {
        const auto [perfs, ours] = scores_of(trace(name, {kind}));
        BOOST_TEST(ours.tally.exact == 4000U);
        BOOST_TEST(perfs.tally.wrong > 0U);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(signals_tail_calls_and_threads_leave_the_stack_true) {
  for (const TraceKind kind : trace_kinds) {
    for (const char* name :
         {"signals", "timer-signals", "tail-call", "zero-length-call", "shared-libraries",
          "short-threads", "context-switch", "system-calls"}) {
      BOOST_TEST_CONTEXT(name) {
        BOOST_TEST(scores_of(trace(name, {kind}, 211, 1000)).second.tally.exact == 1000U);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(coroutines_are_never_wrong_and_their_depth_stays_bounded) {
  for (const TraceKind kind : trace_kinds) {
    const auto [perfs, ours] = scores_of(trace("fibers", {kind}, 1, 40'000));
    BOOST_TEST(ours.tally.wrong == 0U);
    // main, twenty of schedule, and swapcontext.
    BOOST_TEST(ours.deepest == 22U);
    BOOST_TEST(ours.tally.exact > 20'000U);
    BOOST_TEST(perfs.tally.wrong > 10'000U);
  }
}

BOOST_AUTO_TEST_CASE(a_forked_child_is_cut_and_exec_starts_afresh) {
  const auto [perfs, ours] = scores_of(trace("fork-exec", {TraceKind::intel_pt}));
  BOOST_TEST(ours.tally.wrong == 0U);
  BOOST_TEST(ours.tally.truncated > 0U);
}

BOOST_AUTO_TEST_CASE(a_psb_packet_is_no_start_of_tracing) {
  // A PSB comes every 2 KiB, and this program never enters the kernel.
  const std::string path = trace("random-graph", {TraceKind::intel_pt}, 997);
  BOOST_TEST(read_file(path + "/perf.data").size() > 8 * 2048U);
  BOOST_TEST(output_in_folder("lbrsim script -i case --itrace=b -F flags | grep -c 'tr strt'") ==
             "1\n");
}

BOOST_AUTO_TEST_CASE(the_stack_carries_across_buffers_where_perf_restarts_bts) {
  for (const TraceKind kind : trace_kinds) {
    const auto [perfs, ours] = scores_of(trace("random-graph", {kind, 50}, 97));
    BOOST_TEST(ours.tally.exact == 4000U);
    BOOST_TEST((perfs.tally.truncated > 0) == (kind == TraceKind::bts));
  }
}

BOOST_AUTO_TEST_CASE(a_gap_is_marked_and_the_stack_recovers_after_it) {
  for (const TraceKind kind : trace_kinds) {
    const std::string path =
        trace("longjmp", {.kind = kind, .lost_branches = 200, .kept_branches = 2000}, 97);
    const auto [perfs, ours] = scores_of(path);
    BOOST_TEST(ours.tally.wrong == 0U);
    BOOST_TEST(ours.tally.exact > ours.tally.samples() * 9 / 10);
    const Outcome outcome = lbrsim({"script", "-i", path, "--itrace=c"});
    BOOST_TEST(contains(outcome.out, " instruction trace error pid 1000 tid 1000: "));
    BOOST_TEST(contains(outcome.err, "gaps in the trace: "));
  }
}

BOOST_AUTO_TEST_CASE(stock_perf_has_the_same_depths_and_callchains_under_compat) {
  SKIP_WITHOUT_PERF();
  for (const TraceKind kind : trace_kinds) {
    for (const char* name :
         {"longjmp", "longjmp-into-recursion", "exceptions", "coroutines", "fibers", "retpoline",
          "signals", "timer-signals", "tail-call", "zero-length-call", "shared-libraries",
          "short-threads", "context-switch", "system-calls", "fork-exec"}) {
      BOOST_TEST_CONTEXT(name) { check_perf(trace(name, {kind}, 211, 100)); }
    }
    check_perf(trace("random-graph", {kind, 300, 200, 1000}, 97));
    check_perf(trace("many-execs", {kind, 300, 200, 1000}, 300, 1000));
  }
}

BOOST_AUTO_TEST_CASE(the_text_equals_stock_perfs_byte_for_byte) {
  SKIP_WITHOUT_PERF();
  for (const TraceKind kind : trace_kinds) {
    const std::string path = trace("signals", {kind}, 1, 200);
    Words choices{"--itrace=c", "--itrace=r -F+callindent",
                  "--itrace=b -F+callindent,+flags,+addr,+pid"};
    if (kind == TraceKind::intel_pt) choices.emplace_back("--itrace=i3ig2c");
    for (const std::string& flags : choices) {
      BOOST_TEST(
          output_of(shell(R"("$LBRSIM" script -i "$1" --compat 6.1 $2)" + made_comparable(),
                          {path, flags})) ==
          output_of(shell(R"(perf script -f -i "$1/perf.data" --symfs "$1" $2)" + made_comparable(),
                          {path, flags})));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_filter_chooses_lines_and_changes_no_depth) {
  const std::string path = trace("exceptions", {TraceKind::intel_pt}, 1, 270);
  const auto indents = [&](const std::string& letters) {
    return indents_in(
        output_of(lbrsim({"script", "-i", path, "--itrace=" + letters, "-F", "callindent"})));
  };
  const Words calls{
      "1 main",   "2 parse", "3 read_token", "4 __cxa_throw", "5 _Unwind_RaiseException",
      "2 recover"};
  const Words returns{"0 _start", "2 recover", "1 main"};
  const Words only_calls = indents("c");
  BOOST_TEST_REQUIRE(only_calls.size() >= calls.size());
  BOOST_TEST(std::ranges::equal(std::span(only_calls).first(calls.size()), calls));
  const Words only_returns = indents("r");
  BOOST_TEST_REQUIRE(only_returns.size() >= returns.size());
  BOOST_TEST(std::ranges::equal(std::span(only_returns).first(returns.size()), returns));
  BOOST_TEST(indents("cr") == indents("b"), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(g_gives_each_call_its_callchain) {
  const std::string text = output_of(
      lbrsim({"script", "-i", trace("signals", {TraceKind::bts}), "--itrace=g", "-F", "ip,sym"}));
  BOOST_TEST(contains(
      text,
      " outer\n\t            1027 outer\n\t            1007 main\n\t            1070 _start\n\n"));
}

BOOST_AUTO_TEST_CASE(perfs_text_gives_the_depths_of_the_capture_itself) {
  SKIP_WITHOUT_PERF();
  for (const char* name : {"longjmp", "exceptions", "coroutines", "signals"}) {
    const std::string path = trace(name, {TraceKind::intel_pt}, 1, 1500);
    const std::string direct =
        output_of(lbrsim({"script", "-i", path, "--itrace=c", "-F", "callindent"}));
    for (const std::string flags :
         {"--itrace=cre -F+flags,+addr", "--itrace=b -F+flags,+addr,+callindent,+pid,+insnlen",
          "--itrace=cr"}) {
      // Without flags, a return to a function's start looks like a call.
      if (flags == "--itrace=cr" && std::string_view(name) != "longjmp" &&
          std::string_view(name) != "exceptions")
        continue;
      const std::string piped = output_of(shell(
          R"(perf script -f -i "$1/perf.data" --symfs "$1" $2 | sed 's/$/\r/' | "$LBRSIM" script --itrace=c -F callindent)",
          {path, flags}));
      // An end of tracing has a name unless perf's flags say that it is a call.
      const auto without_end = [](Words lines) {
        std::erase(lines, "0 _start");
        BOOST_TEST_REQUIRE(lines.size() >= 20U);
        lines.resize(20);
        return lines;
      };
      BOOST_TEST(without_end(indents_in(piped)) == without_end(indents_in(direct)),
                 name << " " << flags);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_return_into_a_handler_doubles_no_frame) {
  const auto line = [](const char* flags, const char* from, const char* to) {
    return fmt::format("app 7 1 branches: {} {} => {}\n", flags, from, to);
  };
  const std::string round = line("call", "110 main+0x10", "200 attempt+0x0") +
                            line("call", "210 attempt+0x10", "300 raise+0x0") +
                            line("return", "310 raise+0x10", "180 main+0x80");
  const std::string path =
      write("trace.txt", line("call", "10 _start+0x10", "100 main+0x0") + round + round);
  const Words expected{"1 main", "2 attempt", "3 raise", "2 attempt", "3 raise"};
  BOOST_TEST(indents_in(output_of(
                 lbrsim({"script", "-i", path, "--itrace=c", "-F", "callindent"}))) == expected,
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(bad_text_is_refused_with_its_line) {
  const auto error = [&](std::string_view text) {
    const Outcome outcome = lbrsim({"script", "--itrace=cr", "-i", write("trace.txt", text)});
    BOOST_TEST(outcome.exit_code == 2);
    return outcome.err;
  };
  BOOST_TEST(contains(error("# header\napp 7 1 branches: call 10 main+0x10\n"),
                      "trace.txt:2:1: this branch has no target"));
  BOOST_TEST(contains(error("app 7 1 branches: 10 => main\n"), "not a hexadecimal address"));
  BOOST_TEST(contains(error("hello\n"), "there is no branch in this input"));
}

BOOST_AUTO_TEST_CASE(missing_binaries_are_named_with_the_way_around) {
  const std::string path = trace("signals", {TraceKind::intel_pt});
  const Outcome outcome =
      shell(R"(rm -r "$1/binaries" && cat "$1/perf.data" | "$LBRSIM" script --itrace=cr)", {path});
  BOOST_TEST(contains(outcome.out, "/signals is not at hand"));
  BOOST_TEST(contains(outcome.err, "--itrace=cre -F +flags,+addr | lbrsim script"));
}

BOOST_AUTO_TEST_CASE(perfs_text_of_a_real_capture_is_read) {
  SKIP_WITHOUT_CAPTURES();
  SKIP_WITHOUT_PERF();
  const std::string counts = output_of(shell(
      R"(perf script -f -i "$1" --itrace=cre -F +flags,+addr >"$2"; grep -c ' branches:' "$2"; "$LBRSIM" script --itrace=cr -i "$2" | grep -c ' branches:')",
      {capture_path("intel-pt"), folder / "text"}));
  BOOST_TEST(lines_of(counts).at(0) == lines_of(counts).at(1));
}

BOOST_AUTO_TEST_CASE(a_trace_replayed_through_the_lbr_is_a_decoded_case) {
  for (const TraceKind kind : trace_kinds) {
    const std::string decoded = folder / "decoded";
    const std::string table = output_of(lbrsim(
        {"trace", "-i", trace("chain-43", {kind}, 1, 2000), "--period", "1", "-o", decoded}));
    BOOST_TEST(contains(table, "decoded"));
    const validators::Case scored(decoded);
    BOOST_TEST(scored.info.source == "decoded");
    const validators::Score ring = score_stitcher(scored, {});
    BOOST_TEST(ring.unscored == 0U);
    BOOST_TEST(ring.deepest == 32U);
    BOOST_TEST(ring.tally.wrong == 0U);
    BOOST_TEST(score_truth(scored).deepest == 43U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include <filesystem>

#include "sim/case/case_info.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

// What all commands have in common.

/// The names in the program's own help.
Words command_names() {
  return lines_of(output_of(shell(R"("$LBRSIM" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')")));
}

/// Exit code 2, nothing printed, and one line that has `cause`.
boost::test_tools::assertion_result is_refused_for(const Words& arguments,
                                                   const std::string& cause) {
  const Outcome outcome = lbrsim(arguments);
  boost::test_tools::assertion_result result =
      outcome.exit_code == 2 && outcome.out.empty() && outcome.err.starts_with("lbrsim: ") &&
      lines_of(outcome.err).size() == 1 && outcome.err.find(cause) != std::string::npos;
  result.message() << arguments[0] << " exited " << outcome.exit_code << " with " << outcome.err;
  return result;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(command_line, Scratch)

BOOST_AUTO_TEST_CASE(every_command_has_a_help_that_fits_and_names_an_unknown_flag) {
  BOOST_TEST(command_names().size() == 19U);
  BOOST_TEST(output_of(lbrsim({"help"})) == output_of(lbrsim({"--help"})));
  for (const std::string& command : command_names()) {
    const std::string help = output_of(lbrsim({command, "--help"}));
    BOOST_TEST(contains(help, "Usage: lbrsim " + command));
    BOOST_TEST(!has_match(help, "^.{101}"), help);
    BOOST_TEST(
        is_refused_for({command, "--hlep"}, "unknown flag '--hlep'; did you mean '--help'?"));
    BOOST_TEST(is_refused_for({command, "--colour", "red"},
                              "unknown flag '--colour'; see 'lbrsim " + command));
  }
}

BOOST_AUTO_TEST_CASE(no_flag_takes_an_empty_value) {
  std::size_t count = 0;
  for (const std::string& command : command_names()) {
    const Outcome flags = shell(
        R"("$LBRSIM" "$1" --help | sed -nE 's/^  (-[^ ]+, )*(--[a-z-]+) [^ [].*/\2/p')", {command});
    for (const std::string& flag : lines_of(output_of(flags))) {
      BOOST_TEST(is_refused_for({command, flag, ""}, flag + ": the value is empty"));
      ++count;
    }
  }
  BOOST_TEST(count > 150U);
}

BOOST_AUTO_TEST_CASE(stitch_lbr_means_perf_wherever_there_is_a_stitcher) {
  const std::string path = simulate("chain-43");
  for (Words words :
       {Words{"script", "-i", path}, Words{"report", "-i", path},
        Words{"inject", "-i", path, "-o", "-"}, Words{"top", "-i", path}, Words{"fuzz"}}) {
    words.insert(words.end(), {"--stitch-lbr", "--stitch", "none"});
    BOOST_TEST(is_refused_for(words, "cannot go with --stitch none"));
  }
  for (Words words : {Words{"run", "chain-43"}, Words{"score", path}, Words{"sweep", "chain-43"},
                      Words{"explain", path, "--sample", "2"}}) {
    words.insert(words.end(), {"--stitch-lbr", "--stitch", "safe"});
    const std::string text = output_of(lbrsim(words));
    BOOST_TEST((has_match(text, "^perf") && has_match(text, "^safe") && !has_match(text, "^best")),
               text);
    words.back() = ",";
    BOOST_TEST(is_refused_for(words, "--stitch: the list is empty"));
  }
}

BOOST_AUTO_TEST_CASE(a_missing_input_is_named_with_what_it_could_have_been) {
  BOOST_TEST(is_refused_for({"score", folder / "x"}, "/x: no such case folder or capture"));
  BOOST_TEST(is_refused_for({"truth", folder / "x"}, "/x: no such case folder"));
  BOOST_TEST(is_refused_for({"report", "-i", folder / "x"}, "/x: cannot open: No such file"));
}

BOOST_AUTO_TEST_CASE(the_last_of_two_opposite_flags_holds) {
  const std::string path = simulate("chain-43");
  BOOST_TEST(contains(output_of(lbrsim({"report", "-i", path, "--no-children", "--children"})),
                      "Children"));
  BOOST_TEST(!contains(output_of(lbrsim({"report", "-i", path, "--children", "--no-children"})),
                       "Children"));
}

BOOST_AUTO_TEST_CASE(a_scenario_takes_the_sampling_flags_of_a_real_program) {
  const std::string text = output_of(lbrsim({"run", "deep", "-b", "--cpu", "amd-zen4", "-c", "500",
                                             "--samples", "20", "-o", folder / "case"}));
  BOOST_TEST(contains(text, "20 samples from the model (amd-zen4, seed 1, period 500)"));
  BOOST_TEST(contains(output_of(lbrsim({"doctor", folder / "case"})), "plain branches"));
  output_of(lbrsim({"run", "chain-43", "--keep-flags", "-o", folder / "case"}));
  BOOST_TEST(has_match(output_of(lbrsim({"doctor", folder / "case"})), "^cycles +recorded"));
}

BOOST_AUTO_TEST_CASE(a_case_says_what_was_set) {
  output_of(lbrsim(
      {"run", "chain-43", "--set", "First-Slot=7", "--set", "cpu=haswell", "-o", folder / "case"}));
  BOOST_TEST(sim::CaseInfo::load(folder / "case").overrides ==
             (Words{"first_slot=7", "cpu=haswell"}));
  BOOST_TEST(contains(output_of(lbrsim({"top", "--scenario", "chain-43", "--set", "cpu=haswell",
                                        "--samples", "2"})),
                      "a model of haswell"));
}

BOOST_AUTO_TEST_CASE(explain_withholds_what_score_does) {
  output_of(lbrsim(
      {"run", "two-callers", "--user-regs", "sp", "--stitch", "none", "-o", folder / "case"}));
  Words words{"explain", folder / "case", "--sample", "3", "--stitch", "safe"};
  BOOST_TEST(contains(output_of(lbrsim(words)), "safe: exact"));
  BOOST_TEST(contains(output_of(lbrsim(words)), "below the stack's top"));
  words.insert(words.end(), {"--without", "sp"});
  BOOST_TEST(contains(output_of(lbrsim(words)), "Starts from f8, at depth 10 modulo 32"));
}

BOOST_AUTO_TEST_CASE(script_keeps_one_event_as_report_does) {
  output_of(lbrsim({"run", "deep", "--cpu", "hybrid", "--samples", "400", "--stitch", "none", "-o",
                    folder / "case"}));
  const auto events = [&](const std::string& flags) {
    return output_of(shell(R"("$LBRSIM" script -i "$1" -F event $2 | sort -u | tr -d ' \n')",
                           {folder / "case", flags}));
  };
  BOOST_TEST(events("") == "cpu_atom/instructions/:cpu_core/instructions/:");
  BOOST_TEST(events("-e cpu_atom/instructions/") == "cpu_atom/instructions/:");
}

BOOST_AUTO_TEST_CASE(a_trace_is_printed_from_any_pipe_and_refused_where_samples_are_needed) {
  const std::string path = folder / "case";
  output_of(lbrsim({"run", "chain-43", "--trace", "pt", "-o", path}));
  const auto printed = [&](const std::string& line) {
    return output_of(shell(R"(cd "$1"; )" + line, {path}));
  };
  const std::string from_file = printed(R"("$LBRSIM" script -i perf.data)");
  BOOST_TEST(contains(from_file, "f43"));
  BOOST_TEST(printed(R"(cat perf.data | "$LBRSIM" script)") == from_file);
  BOOST_TEST(printed(R"(mkfifo fifo; cat perf.data >fifo & "$LBRSIM" script -i fifo)") ==
             from_file);

  for (const Words& words :
       {Words{"report", "-i", path}, Words{"top", "-i", path},
        Words{"inject", "-i", path, "-o", "-"}, Words{"truth", path},
        Words{"explain", path, "--sample", "1"}, Words{"score", path, "--stitch", "perf"},
        Words{"score", path, "--stacks", path + "/case.json"}}) {
    BOOST_TEST(is_refused_for(words, "holds a branch trace, not samples"));
  }
}

BOOST_AUTO_TEST_CASE(a_capture_of_the_wrong_kind_is_named_with_the_flag_that_it_needs) {
  const std::string branches = simulate("small-loop", "branches");
  for (const Words& words : {Words{"script", "-i", branches, "--stitch-lbr"},
                             Words{"report", "-i", branches, "--stitch", "best"},
                             Words{"inject", "-i", branches, "-o", "-"},
                             Words{"top", "-i", branches, "--call-graph", "lbr"},
                             Words{"score", branches, "--stitch", "safe"},
                             Words{"explain", branches, "--sample", "1"}}) {
    BOOST_TEST(is_refused_for(words, "lbrsim: " + branches));
    BOOST_TEST(is_refused_for(words, "; record it with --call-graph lbr"));
  }
  const std::string stacks = simulate("chain-43", "stacks");
  for (const Words& words :
       {Words{"report", "-i", stacks, "--branch-history"}, Words{"top", "-i", stacks, "-b"}})
    BOOST_TEST(is_refused_for(words, stacks + "/perf.data: has no plain branches"));
}

BOOST_AUTO_TEST_CASE(every_stored_index_refuses_a_bad_count_and_survives_deep_nesting) {
  output_of(shell(
      R"(cd "$1"; "$LBRSIM" run chain-43 -o case && "$LBRSIM" sweep chain-43 --seed 1 -o sweep &&
                     "$LBRSIM" fuzz --stitch none --programs 1 -o fuzz)",
      {folder.path()}));
  for (const auto& [command, index] :
       {std::pair("score", "case/case.json"), std::pair("merge", "sweep/sweep.jsonl"),
        std::pair("merge", "fuzz/fuzz.json")}) {
    const Words words{command, std::filesystem::path(folder / index).parent_path()};
    const auto is_refused_with = [&](const std::string& format, const std::string& cause) {
      write(index, R"({"format": )" + format + R"(, "more": 1})");
      return is_refused_for(words, cause);
    };
    BOOST_TEST(is_refused_with("-1", "'format' is not a whole number"));
    BOOST_TEST(is_refused_with("0", "has format 0, which no lbrsim has written"));
    BOOST_TEST(is_refused_with(std::string(500'000, '[') + std::string(500'000, ']'),
                               "'format' is not a whole number"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include "base/files/installation.hpp"
#include "sim/case/true_counts.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/traced.hpp"
#include "validators/branches/profile_score.hpp"

namespace lbrsim::test {
namespace {

/// Each of 100 rounds calls `often` three times and `once` once.
constexpr const char* counted_rounds = R"(
sampling: {branch_period: 7, jitter: 0, samples: 1e6}
functions:
  main: [{loop: 100, do: [{loop: 3, do: [{call: often}]}, {call: once}, {syscall: 5}]}, exit]
  often: [{work: 5}]
  once: [{work: 400}]
)";

struct BranchFixture : TraceFixture {
  std::string case_folder() const { return folder / "case"; }

  std::string run_rounds(Words flags) const {
    flags.insert(flags.begin(), {"run", write("rounds.yaml", counted_rounds), "-o", case_folder()});
    return output_of(lbrsim(flags));
  }

  /// The true count of the branches to the start of a function.
  double calls_to(const std::string& function) const {
    return std::stod(output_in_folder(
        R"(lbrsim truth case --format branches | awk -F'\t' -v to="$1+0x0" '$6 == to { n += $1 } END { print n + 0 }')",
        {function}));
  }

  std::optional<validators::BranchProfileScore> profile() const {
    return validators::score_branch_profile(validators::Case(case_folder()));
  }

  perfdata::Event event() const { return validators::Case(case_folder()).metadata.events.at(0); }

  /// The types that the entries have, each once.
  std::string entry_types() const {
    return output_in_folder(
        "lbrsim script -i case -F brstack | tr ' ' '\\n' | cut -s -d/ -f7 | sort -u | xargs");
  }

  /// With a sample at each branch, the newest entries are the exact counts over again.
  void check_every_branch_is_sampled_once() const {
    const auto score = profile().value_or(validators::BranchProfileScore());
    BOOST_TEST(score.taken > 1000U);
    BOOST_TEST(score.entries == score.taken);
    BOOST_TEST(score.overlap == 1, boost::test_tools::tolerance(1e-9));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(branch_profiles, BranchFixture)

BOOST_AUTO_TEST_CASE(the_model_counts_each_branch_and_samples_every_nth) {
  BOOST_TEST(contains(run_rounds({"--check-perf"}), "period 7 branches"));
  BOOST_TEST(calls_to("often") == 300);
  BOOST_TEST(calls_to("once") == 100);
  BOOST_TEST(event().name == "br_inst_retired.near_taken");
  BOOST_TEST(!event().samples(PERF_SAMPLE_CALLCHAIN));
  run_rounds({"--set", "kernel=false"});
  const auto samples = read_samples(folder / "case/perf.data");
  BOOST_TEST(samples.size() == profile().value_or(validators::BranchProfileScore()).taken / 7);
  for (const KeptSample& kept : samples) BOOST_TEST(kept.sample.ip == kept.branches.at(0).to);
  run_rounds({"--set", "kernel=false", "--branch-period", "1", "--ring-depth", "1"});
  check_every_branch_is_sampled_once();
}

BOOST_AUTO_TEST_CASE(a_precise_sample_is_of_the_branch_itself) {
  const auto check = [&] {
    const auto samples = read_samples(folder / "case/perf.data");
    BOOST_TEST(samples.size() > 100U);
    BOOST_TEST(std::ranges::all_of(samples, [](const KeptSample& kept) {
      return kept.sample.ip == kept.branches.at(0).from;
    }));
  };
  run_rounds({"--cpu", "arch-lbr", "--precise", "--set", "kernel=false"});
  check();
  output_of(trace({"--cpu", "arch-lbr", "--precise", "--branch-period", "100"}, {"/bin/true"}));
  check();
}

BOOST_AUTO_TEST_CASE(traced_counts_pass_through_threads_forks_signals_and_generated_code) {
  for (const char* trick : {"thread", "child", "signal_stack", "generated", "library", "crash"}) {
    BOOST_TEST_CONTEXT(trick) {
      const Outcome outcome =
          trace({"--branch-period", "100"}, {companion_path("stack_tricks"), trick});
      BOOST_TEST(!contains(outcome.err, "exact counts"));
      const auto score = profile().value_or(validators::BranchProfileScore());
      BOOST_TEST(score.entries > 10'000U);
      BOOST_TEST(score.false_entries == 0U);
      // A child does not count its parent's past again.
      BOOST_TEST(calls_to("main") == 1);
    }
  }
  output_of(trace({"--branch-period", "1", "--ring-depth", "1"}, {"/bin/true"}));
  check_every_branch_is_sampled_once();
}

BOOST_AUTO_TEST_CASE(an_exec_keeps_the_counts_and_a_killed_process_is_left_out) {
  const Outcome outcome = trace({"--branch-period", "1000"}, {"/bin/sh", "-c", R"(exec "$0" jump)",
                                                              companion_path("stack_tricks")});
  BOOST_TEST(outcome.err == "");
  BOOST_TEST(calls_to("main") == 1);
  BOOST_TEST(
      lines_of(output_in_folder("lbrsim truth case --format branches --binary /bin/sh")).size() >
      50U);
  const std::string for_bolt = "lbrsim truth case --format bolt";
  BOOST_TEST(has_match(in_folder(for_bolt).err, "also ran [^,]*/stack_tricks\\. "));
  BOOST_TEST(in_folder(for_bolt + " --binary stack_tricks").err == "");
  // Valgrind lets a process that kills itself end in good order, so another has to do it.
  const Outcome killed = trace({"--branch-period", "100"},
                               {"/bin/sh", "-c", "sh -c 'sh -c \"kill -KILL $$\"; sleep 9'; true"});
  BOOST_TEST(contains(killed.err, "could not hand in its branches"));
  BOOST_TEST(sim::TrueCounts::load(case_folder()).value_or(sim::TrueCounts()).uncounted.size() >=
             1U);
}

BOOST_AUTO_TEST_CASE(a_filter_keeps_its_types_and_is_scored_on_them) {
  for (const auto& [filter, types] :
       std::vector<std::pair<std::string, std::string>>{{"any_call", "CALL SYSCALL"},
                                                        {"any_call,u", "CALL"},
                                                        {"any_ret", "RET SYSRET"},
                                                        {"cond", "COND"},
                                                        {"k", "CALL RET SYSCALL"}}) {
    run_rounds({"-j", filter + ",save_type"});
    BOOST_TEST(entry_types() == types + "\n", filter);
  }
  const std::string text = output_of(
      trace({"-j", "ind_call,ind_jmp,save_type", "--branch-period", "50"}, {"/bin/true"}));
  BOOST_TEST(entry_types() == "IND IND_CALL\n");
  BOOST_TEST(!contains(text, "loop filter"));
  BOOST_TEST(profile().value_or(validators::BranchProfileScore()).taken ==
             std::stoull(output_in_folder("lbrsim truth case --format branches | "
                                          "awk '$2 ~ /^IND/ { n += $1 } END { print n }'")));
}

BOOST_AUTO_TEST_CASE(traced_cycles_and_predictions_come_only_when_asked_for_and_with_a_warning) {
  const std::string flags =
      "lbrsim script -i case -F brstack | tr ' ' '\\n' | cut -s -d/ -f3,6 | sort -u";
  const Outcome plain = trace({"-b", "--cpu", "arch-lbr", "-c", "1000"}, {"/bin/true"});
  BOOST_TEST(plain.err == "");
  BOOST_TEST(output_in_folder(flags) == "-/0\n");
  BOOST_TEST(number_in(plain.out, "^default +([0-9,]+) ") > 50);
  BOOST_TEST(!contains(output_in_folder("lbrsim report -b -i case"), "Cycles"));
  BOOST_TEST(contains(trace({"-b", "--keep-flags", "-c", "1000"}, {"/bin/true"}).err, "not real"));
  BOOST_TEST(contains(output_in_folder(flags), "P/3\n"));
  BOOST_TEST(contains(in_folder("lbrsim report -b -i case").err, "not real"));
}

BOOST_AUTO_TEST_CASE(the_true_callchain_needs_no_frame_pointers) {
  const std::string chains = "lbrsim report -i case --format folded | cut -d' ' -f1 | sort";
  run_rounds({"-g", "--set", "kernel=false"});
  BOOST_TEST(has_match(output_in_folder(chains), ";_start;main;often$"));
  BOOST_TEST(!contains(output_in_folder(chains), "[cut]"));
  // The loader keeps none.
  output_of(trace({"-g", "--branch-period", "100"}, {"/bin/true"}));
  const std::string depths = R"( | awk '{ print gsub(/"from"/, "") }')";
  BOOST_TEST((output_in_folder("lbrsim script -i case --format jsonl" + depths) ==
              output_in_folder("lbrsim truth case" + depths)));
}

BOOST_AUTO_TEST_CASE(a_branch_trace_gives_the_same_counts_and_samples) {
  output_of(lbrsim({"run", write("rounds.yaml", counted_rounds), "--set", "mode=call-stack",
                    "--trace", "bts", "-o", folder / "traced"}));
  output_of(lbrsim({"trace", "-i", folder / "traced/perf.data", "--branch-period", "1",
                    "--ring-depth", "1", "-g", "-o", case_folder()}));
  BOOST_TEST(calls_to("often") == 300);
  check_every_branch_is_sampled_once();
}

BOOST_AUTO_TEST_CASE(the_score_is_the_overlap_of_shares) {
  // A period of instructions nearly always finds `once` running, and so its call the newest entry.
  run_rounds({"--period", "10", "--ring-depth", "1", "--set", "kernel=false"});
  const auto score = profile().value_or(validators::BranchProfileScore());
  // That call is 1 of a round's 11 branches, and the other 10 share about 25 of 425 instructions.
  BOOST_TEST(score.overlap > 1.0 / 11 + 0.04);
  BOOST_TEST(score.overlap < 1.0 / 11 + 0.09);
  const Outcome gated = lbrsim({"score", case_folder(), "--min-overlap", "50", "--json"});
  BOOST_TEST(gated.exit_code == 1);
  BOOST_TEST(contains(gated.err, "overlap is below --min-overlap 50%"));
  BOOST_TEST(contains(gated.out, R"({"stride": 100, "samples": 4)"));
}

BOOST_AUTO_TEST_CASE(a_picture_without_stacks_says_how_to_get_them) {
  run_rounds({"-g"});
  BOOST_TEST(contains(in_folder("lbrsim score case --svg a.svg").err, "add --stitch none"));
  BOOST_TEST(in_folder("lbrsim score case --svg a.svg --stitch none").err == "");
  BOOST_TEST(read_file(folder / "a.svg").size() > 1500U);
}

BOOST_AUTO_TEST_CASE(flags_that_contradict_each_other_are_refused) {
  const std::string stacks = simulate("chain-43", "stacks");
  run_rounds({});
  for (const auto& [arguments, cause] : std::vector<std::pair<Words, std::string>>{
           {{"run", "deep", "-g"}, "add -b"},
           {{"run", "deep", "-b", "-g", "--call-graph", "fp"}, "either -g or --call-graph"},
           {{"run", "deep", "-c", "9", "--branch-period", "9"}, "either --period or"},
           {{"run", "deep", "--branch-period", "9", "--anchor-every", "9"}, "anchors need"},
           {{"run", "deep", "-j", "any_cal"}, "did you mean 'any_call'"},
           {{"run", "deep", "-j", "stack"}, "--call-graph lbr"},
           {{"trace", "-j", "k", "--", "true"}, "add 'u'"},
           {{"trace", "--min-overlap", "90", "--", "true"}, "--min-overlap needs"},
           {{"run", "deep", "--min-overlap", "90"}, "--min-overlap needs"},
           {{"truth", stacks, "--format", "bolt"}, "no exact branch counts"},
           {{"truth", case_folder(), "--format", "bolt", "--binary", "other"}, "no binary named"},
           {{"report", "-b", "-i", stacks}, "no plain branches"},
           {{"report", "-b", "-i", case_folder(), "-s", "dso"}, "dso_from or dso_to"}}) {
    const Outcome outcome = lbrsim(arguments);
    BOOST_TEST(outcome.exit_code == 2, cause);
    BOOST_TEST(contains(outcome.err, cause));
  }
}

BOOST_AUTO_TEST_CASE(damaged_or_newer_counts_are_refused) {
  run_rounds({});
  std::string content = read_file(folder / "case/branches.bin");
  const auto error_in = [](std::string_view text) {
    return error_from([&] { sim::TrueCounts::decode(bytes_of(text), "counts"); });
  };
  BOOST_TEST(text_of(sim::TrueCounts::decode(bytes_of(content), "counts").encode().bytes()) ==
             content);
  for (std::size_t size = 0; size < content.size(); size += 7)
    BOOST_TEST(error_in(content.substr(0, size)) != "no error");
  content[8] = 2;
  BOOST_TEST(contains(error_in(content), "format 2"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include <algorithm>
#include <map>
#include <set>

#include "binary/code/call_graph.hpp"
#include "binary/module.hpp"
#include "replay/capture/replay.hpp"
#include "sim/scenario/scenario.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::test {
namespace {

struct Recordings : Scratch {
  std::vector<KeptSample> samples_of(const std::string& scenario,
                                     const std::string& flags = "") const {
    output_in_folder("lbrsim run \"$1\" --stitch none -o case " + flags, {scenario_path(scenario)});
    return read_samples(folder / "case/perf.data");
  }

  /// The scores of what stock perf prints for the case; fails if perf warns.
  std::string score_of_perf() const {
    const Outcome outcome = in_folder(
        "perf script -i case/perf.data --symfs case --ns --no-inline -F tid,time,ip,sym,dso "
        ">stacks\n"
        "lbrsim score case --stacks stacks");
    BOOST_TEST(outcome.err == "");
    return output_of(outcome);
  }

  std::string error_of(const std::string& scenario) const {
    return error_from([&] { simulate(scenario); });
  }
};

/// Of the functions in all the case's binaries.
std::set<std::string> names_with_address_taken(const std::string& case_folder) {
  replay::Replay replay(perfdata::Source(case_folder + "/perf.data"), {});
  std::set<std::string> names;
  for (const auto& [start, mapping] : replay.next()->thread->memory().space().by_start()) {
    binary::Module& module = *mapping.module;
    const binary::CallGraph graph(*module.code(), *module.unwind_table());
    for (const binary::Symbol& symbol : module.symbols().symbols()) {
      const auto node = graph.find(symbol.range.start);
      if (node && graph.nodes()[*node].address_taken) names.emplace(symbol.linker_name);
    }
  }
  return names;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(modelled_recordings, Recordings)

BOOST_AUTO_TEST_CASE(stock_perf_follows_frame_pointers_and_unwinds_copies_to_the_truth) {
  SKIP_WITHOUT_PERF();
  // All samples fall in a function's body, where its frame pointer is set.
  samples_of("ring-and-chain", "--call-graph fp");
  BOOST_TEST(has_match(score_of_perf(), "^stacks +100.0% "));
  for (const char* use : {"omitted", "kept", "reused"}) {
    samples_of("shared-libraries",
               std::string("--samples 300 --call-graph dwarf,32768 --set frame_pointer=") + use);
    BOOST_TEST(has_match(score_of_perf(), "^stacks +100.0% "));
  }
}

BOOST_AUTO_TEST_CASE(stock_perf_unwinds_each_anchor_to_the_root_without_a_warning) {
  SKIP_WITHOUT_PERF();
  const std::vector<KeptSample> samples = samples_of("anchors");
  const Outcome printed = in_folder("perf script -i case/perf.data --symfs case -F event,ip,sym");
  BOOST_TEST(printed.err == "");
  const auto lines_with = [&](std::string_view text) {
    return std::ranges::count_if(lines_of(printed.out), [&](const std::string& line) {
      return line.find(text) != std::string::npos;
    });
  };
  BOOST_TEST(lines_with("instructions") == 1000);
  BOOST_TEST(lines_with("cpu-clock") == std::ssize(samples) - 1000);
  BOOST_TEST(lines_with("_start") == lines_with("cpu-clock"));
  BOOST_TEST(lines_with("_start") > 0);
}

BOOST_AUTO_TEST_CASE(anchors_change_no_sample_and_count_in_no_score) {
  const auto scores = [&](const std::string& flags) {
    return output_in_folder(
        "lbrsim run \"$1\" --samples 1000 --json " + flags +
            " | grep -oE '\"(samples|unscored|exact|truncated|wrong)\": ?[0-9]+'",
        {scenario_path("deep")});
  };
  // Without cycles in the ring, the time that an anchor takes does not show.
  const std::string plain = scores("--set precise=false");
  BOOST_TEST(contains(plain, "1000"));
  BOOST_TEST(scores("--set precise=false --anchor-every 3 --without anchors") == plain);
}

BOOST_AUTO_TEST_CASE(an_lbr_sample_carries_the_chain_that_its_code_leaves) {
  constexpr std::size_t marker_and_ip = 2;
  const auto chain_length = [&](const std::string& use) {
    return samples_of("ring-and-chain", "--set frame_pointer=" + use).back().callchain.size() -
           marker_and_ip;
  };
  BOOST_TEST(chain_length("kept") == 44U);
  BOOST_TEST(chain_length("omitted") == 0U);

  std::size_t with_junk = 0;
  for (const KeptSample& kept :
       samples_of("recursion", "--set frame_pointer=reused --samples 500 -c 50")) {
    // No code is at the addresses of small numbers, or on the stack.
    if (std::ranges::any_of(std::span(kept.callchain).subspan(marker_and_ip),
                            [](std::uint64_t word) { return word < 0x1000 || word >> 40U != 0; }))
      ++with_junk;
  }
  BOOST_TEST(with_junk > 0U);
}

BOOST_AUTO_TEST_CASE(a_late_stack_pointer_is_a_whole_frame_below_the_rings) {
  const std::uint64_t late = samples_of("late-stack-pointer").at(0).registers.at(0);
  const std::uint64_t own =
      samples_of("late-stack-pointer", "--set late_stack_pointer=false").at(0).registers.at(0);
  // 4,096 bytes of locals and the return address, rounded up to 16.
  BOOST_TEST(own - late == 4112U);
}

BOOST_AUTO_TEST_CASE(only_arch_lbr_shows_the_calls_of_the_program_before_an_exec) {
  BOOST_TEST(samples_of("exec-filter", "--cpu icelake").at(0).branches.size() == 1U);
  BOOST_TEST(samples_of("exec-filter", "--cpu arch-lbr").at(0).branches.size() == 5U);
}

BOOST_AUTO_TEST_CASE(packed_stacks_lie_two_mebibytes_and_a_guard_page_apart) {
  // Every worker is sampled in the leaf of the long job, the deepest place there is.
  std::map<std::uint32_t, std::uint64_t> lowest;
  for (const KeptSample& kept : samples_of("thread-pool")) {
    std::uint64_t& known = lowest.try_emplace(kept.sample.tid, sim::forever).first->second;
    known = std::min(known, kept.registers.at(0));
  }
  BOOST_TEST_REQUIRE(lowest.size() == 4U);
  BOOST_TEST(lowest.begin()->second - lowest.rbegin()->second == 3 * 0x20'1000U);
}

BOOST_AUTO_TEST_CASE(alloca_moves_the_stack_pointer_until_its_function_returns) {
  const auto samples = read_samples(simulate(R"(
sampling: {period: manual, samples: 4, stack_pointer: true}
functions:
  main: [sample, call: grow, sample]
  grow: [sample, alloca: 100, sample]
)") + "/perf.data");
  BOOST_TEST(samples.at(1).registers.at(0) - samples.at(2).registers.at(0) == 112U);
  BOOST_TEST(samples.at(0).registers.at(0) == samples.at(3).registers.at(0));
}

BOOST_AUTO_TEST_CASE(a_binary_shows_the_functions_whose_address_it_takes_and_no_others) {
  const std::string program = R"(
sampling: {period: manual, samples: 1}
timers: {on_tick: 1e6}
functions:
  main: [sample, call: direct, call: [first, second], thread: worker, call: in_library]
  direct: []
  first: []
  second: []
  worker: []
  on_tick: []
libraries:
  shared: {functions: {in_library: [{call: callback, via: pointer}], callback: []}}
)";
  const std::set<std::string> taken{"callback", "first",        "on_tick",
                                    "second",   "start_thread", "worker"};
  const std::string machine = "machine: {start_thread: true, pointer_tables: true";
  BOOST_TEST(names_with_address_taken(simulate(program + machine + "}")) == taken);
  BOOST_TEST(names_with_address_taken(simulate(program + machine + ", load_address: 0x70000}")) ==
             taken);
  BOOST_TEST(names_with_address_taken(simulate(program)).empty());
}

BOOST_AUTO_TEST_CASE(plain_branches_fill_the_deepest_ring_and_their_loops_are_scored) {
  BOOST_TEST(samples_of("small-loop", "--ring-depth 256").back().branches.size() == 256U);
  const validators::Case scored(folder / "case");
  BOOST_TEST(scored.truth.history(scored.truth.samples().back())->branches.size() == 256U);
}

BOOST_AUTO_TEST_CASE(a_sweep_finds_the_depth_that_a_ring_would_need) {
  const std::string table =
      output_in_folder("lbrsim sweep \"$1\" --ring-depth 43,44 --seed 1 --stitch none",
                       {scenario_path("ring-and-chain")});
  BOOST_TEST(has_match(table, "^ *43 .*none +0.0%"));
  BOOST_TEST(has_match(table, "^ *44 .*none +100.0%"));
  const Outcome told = in_folder("lbrsim sweep \"$1\" --vary lbr_depth=44 --seed 1 --stitch none",
                                 {scenario_path("ring-and-chain")});
  BOOST_TEST(contains(told.err, "only what the resolver is told"));
  BOOST_TEST(contains(told.err, "--ring-depth"));
}

BOOST_AUTO_TEST_CASE(top_scores_a_scenario_by_its_chains_and_leaves_out_anchors) {
  const auto frame = [&](const std::string& flags) {
    return output_in_folder("lbrsim top --scenario \"$1\" --samples 200 --stdio " + flags,
                            {scenario_path("ring-and-chain")});
  };
  BOOST_TEST(has_match(frame("--call-graph fp --anchor-every 1"), "100.0% exact"));
  BOOST_TEST(has_match(frame("--call-graph lbr --precise --ring-depth 44"), "100.0% exact"));
}

BOOST_AUTO_TEST_CASE(flags_that_cannot_be_honoured_are_refused_with_their_cause) {
  for (const auto& [flags, cause] : std::map<std::string, std::string>{
           {"--call-graph fp,512", "only dwarf"},
           {"--call-graph fp,defer", "only dwarf"},
           {"--call-graph fp --stitch perf", "would have no LBR call stacks"},
           {"--call-graph dwarf,65536", "65,528"},
           {"--call-graph lbr -b", "either call stacks or plain branches"},
           {"--call-graph fp --ring-depth 8", "no ring"},
           {"--ring-depth 257", "256"},
           {"--call-graph dwarf --anchor-every 5,4096", "would add nothing"},
           {"--anchor-every 5 --set period=manual", "period: manual"},
           {"--precise --trace pt", "a trace has no samples"}}) {
    const Outcome outcome = in_folder("lbrsim run \"$1\" " + flags, {scenario_path("deep")});
    BOOST_TEST(outcome.exit_code == 2);
    BOOST_TEST(contains(outcome.err, cause));
  }
}

BOOST_AUTO_TEST_CASE(a_program_that_could_not_run_is_stopped_at_its_line) {
  const std::string library =
      "\nlibraries: {plugin: {functions: {run: [work: 1e6], quit: [dlclose: plugin]}}}";
  BOOST_TEST(contains(error_of("functions: {main: [dlclose: plugin, call: run]}" + library),
                      "put 'dlopen: plugin' before the call"));
  BOOST_TEST(contains(error_of("functions: {main: [call: quit]}" + library), "was on its stack"));
  BOOST_TEST(contains(error_of("functions: {main: [dlopen: plugin]}\n"), "has no library"));
  BOOST_TEST(contains(error_of("functions: {main: [{loop: forever, do: [alloca: 4096]}]}\n"),
                      "more than 16 MiB"));
  BOOST_TEST(
      contains(error_of("machine: {thread_stack: 0x4000}\nfunctions:\n  main: [thread: big]\n"
                        "  big: {frame: 0x8000, do: [work: 1e6]}\n"),
               "raise 'thread_stack'"));
  BOOST_TEST(
      contains(error_of("sampling: {precise: false, pebs_timing: true}\nfunctions: {main: []}"),
               "only a precise event"));
}

BOOST_AUTO_TEST_CASE(no_sample_of_a_program_is_recorded_after_its_exec) {
  write("exec.yaml", R"(
sampling: {period: 11, samples: 2000, skid: 8}
functions: {main: [fork: [exec: helper], join]}
programs: {helper: {functions: {main: [call: help], help: [work: 11]}}}
)");
  const std::string stacks = output_in_folder(
      "lbrsim run exec.yaml --stitch none -o case >/dev/null; lbrsim truth case --format folded");
  for (const std::string& stack : lines_of(stacks))
    BOOST_TEST(has_match(stack, "^(exec|helper);_start(;main(;help)?)? "), stack);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>

#include "replay/history/history.hpp"
#include "replay/script/trace_writer.hpp"
#include "replay/trace/trace_input.hpp"
#include "sim/machine/machine.hpp"
#include "sim/trace/trace_request.hpp"
#include "tests/property/for_all.hpp"
#include "tests/property/generated_case.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

replay::BranchCounts total_counts(const replay::History& history) {
  replay::BranchCounts total;
  for (const replay::HistoryEntry& entry : history) total += entry.counts;
  return total;
}

/// Whether some sequence of branches is followed at once by itself.
bool has_repetition(std::span<const replay::HistoryEntry> history) {
  const auto ends = [](const replay::HistoryEntry& entry) {
    return std::pair(entry.branch.from, entry.branch.to);
  };
  for (; !history.empty(); history = history.subspan(1)) {
    for (std::size_t length = 1; 2 * length <= history.size(); ++length) {
      if (std::ranges::equal(history.first(length), history.subspan(length, length), {}, ends,
                             ends))
        return true;
    }
  }
  return false;
}

/// Returns the number of entries that the filter removed.
std::size_t require_sound_loop_filter(std::span<const perfdata::Branch> branches) {
  replay::History history;
  replay::read_history(branches, history);
  const replay::BranchCounts before = total_counts(history);
  replay::collapse_loops(history);
  const replay::BranchCounts after = total_counts(history);
  REQUIRE_THAT(after.cycles == before.cycles,
               fmt::format("{} cycles became {}", before.cycles, after.cycles));
  REQUIRE_THAT(after.taken == before.taken && after.mispredicted == before.mispredicted,
               "the number of taken or of mispredicted branches changed");
  replay::History again = history;
  replay::collapse_loops(again);
  REQUIRE_THAT(again == history, "a second pass of the filter changes the history");
  REQUIRE_THAT(!has_repetition(history), "a loop is left");
  return branches.size() - history.size();
}

/// The indented name that a branch's line starts with.
std::string_view indented_name(std::string_view text) {
  text = text.substr(0, text.find('\n'));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Returns the deepest indent, in columns.
std::size_t require_same_indents(const std::string& capture, bool imitate_perf) {
  constexpr std::array filters{"b", "c", "r", "cr", "cg"};
  std::deque<replay::TraceWriter> writers;
  for (const char* letters : filters) {
    writers.emplace_back(replay::TraceTextOptions{replay::ItraceOptions::parse(letters),
                                                  replay::FieldSet::parse("callindent"),
                                                  imitate_perf});
  }
  std::size_t deepest = 0;
  replay::TraceInput(capture, {.imitate_perf = imitate_perf})
      .run([&](const replay::TraceEvent& event) {
        const std::string_view unfiltered = indented_name(writers[0].format(event));
        for (std::size_t number = 1; number < filters.size(); ++number) {
          const std::string_view filtered = indented_name(writers[number].format(event));
          if (filtered.empty()) continue;
          REQUIRE_THAT(filtered == unfiltered,
                       fmt::format("--itrace=b shows\n{}\nwhere --itrace={} shows\n{}", unfiltered,
                                   filters.at(number), filtered));
          deepest = std::max(deepest, filtered.find_first_not_of(' '));
        }
      });
  return deepest;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(history_properties)

BOOST_AUTO_TEST_CASE(the_loop_filter_is_idempotent_and_conserves_cycles_on_any_branches) {
  for_all_branch_stacks(500, require_sound_loop_filter);
}

BOOST_AUTO_TEST_CASE(the_loop_filter_is_idempotent_and_conserves_cycles_on_programs) {
  std::size_t removed = 0;
  for_all_programs(30, Features::all(), [&](GeneratedProgram program) {
    program.settings.mode = sim::LbrMode::branches;
    for (const KeptSample& kept : read_samples(GeneratedCase(program).capture()))
      removed += require_sound_loop_filter(kept.branches);
  });
  BOOST_TEST(removed > 0U);
}

BOOST_FIXTURE_TEST_CASE(the_depth_of_the_thread_stack_is_independent_of_the_filter, Scratch) {
  std::size_t deepest = 0;
  for_all_programs(40, Features::all(), [&](GeneratedProgram program) {
    // Every branch is printed ten times, so the run is a short one.
    program.settings.samples = 1 + program.settings.samples / 16;
    const sim::Scenario scenario = sim::parse_scenario(to_yaml(program), "generated.yaml");
    for (const auto kind : {perfdata::TraceKind::intel_pt, perfdata::TraceKind::bts}) {
      sim::simulate_trace(scenario,
                          {.kind = kind,
                           .buffer_branches = 500,
                           .lost_branches = program.settings.seed % 3 == 0 ? 7U : 0U,
                           .kept_branches = 200},
                          folder / "case");
      for (const bool imitate_perf : {false, true})
        deepest = std::max(deepest, require_same_indents(folder / "case", imitate_perf));
    }
  });
  BOOST_TEST(deepest > 100U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

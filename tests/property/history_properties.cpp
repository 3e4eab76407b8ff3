#include <fmt/core.h>

#include "replay/history/history.hpp"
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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

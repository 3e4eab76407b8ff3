#include <fmt/core.h>

#include "replay/history/branch_statistics.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

using perfdata::Branch;

/// A letter is a source address, and entry k has k cycles. No two letters share one of perf's
/// buckets, and each branch goes back a little further than the one before.
std::vector<Branch> branches_of(std::string_view letters) {
  std::vector<Branch> branches;
  for (const char letter : letters) {
    const auto number = static_cast<std::uint64_t>(letter - 'A');
    branches.push_back({0x1000 + 0x100 * number, 0x1000 + 0xf0 * number - 8,
                        (branches.size() + 1) << Branch::cycles_shift | Branch::predicted_bit});
  }
  return branches;
}

std::string filtered(std::string_view letters, void (*filter)(replay::History&),
                     bool shows_iterations) {
  replay::History history;
  replay::read_history(branches_of(letters), history);
  filter(history);
  std::string text;
  for (const replay::HistoryEntry& entry : history) {
    text += fmt::format("{}{}{}", text.empty() ? "" : " ", letters[entry.position],
                        entry.counts.cycles);
    if (entry.counts.loops == 0) continue;
    text += shows_iterations ? fmt::format("x{}", replay::mean_iterations(entry.counts))
                             : fmt::format("[{}]", entry.counts.loop_cycles);
  }
  return text;
}

std::string by_perf(std::string_view letters) {
  return filtered(letters, replay::remove_loops_as_perf, false);
}
std::string by_default(std::string_view letters) {
  return filtered(letters, replay::collapse_loops, true);
}

replay::BranchStatistics statistics_of(replay::ChainRole role,
                                       const std::vector<replay::BranchCounts>& visits) {
  replay::BranchStatistics statistics;
  for (const replay::BranchCounts& counts : visits) {
    statistics.add(role, {{0x10, 0x20}, 0, counts});
    if (&counts == visits.data()) statistics.note_first_visit();
  }
  return statistics;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(branch_history, Scratch)

BOOST_AUTO_TEST_CASE(perfs_filter_leaves_what_perf_was_seen_to_leave) {
  BOOST_TEST(by_perf("ABABC") == "A1 B2 C5[7]");
  BOOST_TEST(by_perf("ABCA") == "A1 B2 C3");
  BOOST_TEST(by_perf("AAAAAAAA") == "A1 A3[2] A6[9]");
  BOOST_TEST(by_perf("AAAAAAAAC") == "A1 A3[2] A6[9] A7 A8 C9");
  BOOST_TEST(by_perf("ABABABABC") == "A1 B2 A5[7] B8[13] C9");
  BOOST_TEST(by_perf("ABCABCABCABCD") == "A1 B2 C3 A7[15] B11[27] C12 D13");
  BOOST_TEST(by_perf("ABABCCD") == "A1 B2 C5[7] C6 D7");
}

BOOST_AUTO_TEST_CASE(the_default_filter_leaves_one_copy_with_the_count_and_all_the_cycles) {
  BOOST_TEST(by_default("AAAAAAAAC") == "A36x8 C9");
  BOOST_TEST(by_default("ABCABCABCABCD") == "A22x4 B26 C30 D13");
  BOOST_TEST(by_default("ABABCCD") == "A4x2 B6 C11x2 D7");
  BOOST_TEST(by_default("ABABAC") == "A9x3 B6 C6");
  BOOST_TEST(by_default("ABCA") == "A1 B2 C3 A4");
}

BOOST_AUTO_TEST_CASE(nested_loops_keep_a_count_each) {
  BOOST_TEST(by_default("AAABAAABC") == "A24x3 B12x2 C9");
}

BOOST_AUTO_TEST_CASE(a_hash_collision_hides_a_loop_from_perf_alone) {
  const auto bucket = [](std::uint64_t address) {
    return (address * 0x61c8864680b583eb >> 57U) % 127;
  };
  std::uint64_t twin = 0x1001;
  while (bucket(twin) != bucket(0x1000)) ++twin;
  const std::vector<Branch> branches{{0x1000, 1}, {twin, twin}, {twin, twin}, {twin, twin}};
  replay::History history;
  replay::read_history(branches, history);
  replay::remove_loops_as_perf(history);
  BOOST_TEST(history.size() == 4U);
  replay::collapse_loops(history);
  BOOST_TEST(history.size() == 2U);
}

BOOST_AUTO_TEST_CASE(the_iteration_count_does_not_depend_on_the_sample_count) {
  const replay::BranchCounts once{.taken = 1, .loops = 1, .iterations = 1};
  using replay::ChainRole;
  BOOST_TEST(statistics_of(ChainRole::source, {once}).text_as_perf() == "");
  BOOST_TEST(statistics_of(ChainRole::source, {once, once}).text_as_perf() ==
             " (iter:2 avg_cycles:0)");
  BOOST_TEST(statistics_of(ChainRole::source, {once, once, once}).text_as_perf() ==
             " (iter:1 avg_cycles:0)");
  for (const std::size_t samples : {1U, 2U, 1000U}) {
    const std::vector<replay::BranchCounts> visits(samples,
                                                   {.taken = 7, .loops = 1, .iterations = 7});
    BOOST_TEST(statistics_of(ChainRole::source, visits).text() == " (iter:7)");
  }
}

BOOST_AUTO_TEST_CASE(flags_that_were_not_recorded_are_absent) {
  const auto unflagged = statistics_of(replay::ChainRole::target, {{.taken = 1}});
  BOOST_TEST(unflagged.text() == "");
  BOOST_TEST(unflagged.text_as_perf() == " (predicted:0.0%)");
  const auto rare_miss = statistics_of(replay::ChainRole::target,
                                       {{.taken = 4000, .predicted = 3999, .mispredicted = 1}});
  BOOST_TEST(rare_miss.text() == " (predicted:>99.9%)");
  BOOST_TEST(rare_miss.text_as_perf() == " (predicted:100.0%)");
  BOOST_TEST(statistics_of(replay::ChainRole::target,
                           {{.taken = 3, .predicted = 2, .mispredicted = 1, .aborted = 1}})
                 .text() == " (predicted:66.7% abort:33.3%)");
}

BOOST_AUTO_TEST_CASE(odd_entries_give_one_summary_and_the_callchain_stays_whole) {
  const std::vector<Branch> branches{
      {0x100, 0x200}, {0x100, 0x200}, {0xffff'ffff'8100'0000, 0x80}, {}, {}};
  const std::vector<std::uint64_t> callchain{PERF_CONTEXT_USER, 0x1000, 0x2000};
  std::vector<perfdata::Record> records;
  for (std::uint64_t time = 1; time <= 50; ++time) {
    auto sample = sample_at(time);
    sample.branches = branches;
    sample.callchain = callchain;
    records.emplace_back(sample);
  }
  write_capture(folder / "perf.data", plain_metadata(PERF_SAMPLE_BRANCH_ANY), records);
  const Outcome outcome = lbrsim({"report", "-i", folder / "perf.data", "--branch-history"});
  BOOST_TEST(outcome.err ==
             "lbrsim: warning: branch entries: 100 empty and 50 doubled ones left out, 50 from the "
             "kernel kept\n");
  BOOST_TEST(contains(outcome.out, "0x1000 (calltrace)\n               0x2000 (calltrace)"));
}

BOOST_AUTO_TEST_CASE(saved_branch_types_change_no_loop) {
  std::string text = read_file(scenario_path("small-loop"));
  const std::string report =
      R"("$LBRSIM" report -i "$1" -g branch | sed -E 's/ ?\((CALL|RET)\)|COND_BWD //')";
  const std::string with_types = output_of(shell(report, {simulate(text)}));
  text.replace(text.find("branch_types: true"), 18, "branch_types: no");
  BOOST_TEST(output_of(shell(report, {simulate(text)})) == with_types);
  BOOST_TEST(contains(with_types, "main test.yaml:10 (cycles:1 iter:7 "));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

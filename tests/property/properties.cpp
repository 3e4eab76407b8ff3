#include <rapidcheck.h>

#include <numeric>

#include "replay/history/history.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// With a fixed seed, so that a failure repeats.
template <typename Property>
void check_property(Property property) {
  const auto result = rc::detail::checkTestable(
      property, rc::detail::TestMetadata{}, rc::detail::TestParams{.seed = 1, .maxSuccess = 200});
  std::ostringstream message;
  printResultMessage(result, message);
  BOOST_TEST(result.template is<rc::detail::SuccessResult>(), message.str());
}

std::uint64_t total_cycles(const replay::History& history) {
  return std::accumulate(history.begin(), history.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const replay::HistoryEntry& entry) {
                           return sum + entry.counts.cycles;
                         });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(properties, Scratch)

BOOST_AUTO_TEST_CASE(the_loop_filter_is_idempotent_and_conserves_cycles) {
  check_property([](const std::vector<std::uint8_t>& draws) {
    std::vector<perfdata::Branch> branches;
    branches.reserve(draws.size());
    for (const std::uint8_t draw : draws)
      branches.push_back({draw % 3U + 1, 1, std::uint64_t{draw} << perfdata::Branch::cycles_shift});
    replay::History history;
    replay::read_history(branches, history);
    const std::uint64_t cycles = total_cycles(history);
    replay::collapse_loops(history);
    replay::History again = history;
    replay::collapse_loops(again);
    return again == history && total_cycles(history) == cycles;
  });
}

BOOST_AUTO_TEST_CASE(writing_then_reading_gives_the_samples_back) {
  check_property([&](const std::vector<std::vector<std::uint64_t>>& contents, bool is_pipe) {
    perfdata::Metadata metadata = plain_metadata(lbr_call_stack);
    metadata.is_pipe = is_pipe;
    std::vector<std::vector<perfdata::Branch>> branches(contents.size());
    std::vector<perfdata::Record> records;
    for (std::size_t number = 0; number < contents.size(); ++number) {
      for (const std::uint64_t word : contents[number])
        branches[number].push_back({word, ~word, word});
      perfdata::Sample sample = sample_at(number + 1);
      sample.callchain = contents[number];
      sample.branches = branches[number];
      sample.hw_index = number;
      records.emplace_back(sample);
    }
    write_capture(folder / "perf.data", metadata, records);
    const auto read = read_samples(folder / "perf.data");
    return std::ranges::equal(read, contents, {}, &KeptSample::callchain) &&
           std::ranges::equal(read, branches, {}, &KeptSample::branches) &&
           std::ranges::all_of(read, [](const KeptSample& kept) {
             return kept.sample.hw_index + 1 == kept.sample.time;
           });
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

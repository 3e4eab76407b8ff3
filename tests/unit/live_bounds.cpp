#include <map>

#include "replay/capture/replay.hpp"
#include "replay/live/feed.hpp"
#include "replay/live/live_resolver.hpp"
#include "replay/live/outline.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

// What keeps the memory of `top` bounded, tried with tiny limits.

namespace lbrsim::test {
namespace {

std::string stack_in_words(const replay::ResolvedSample& sample, replay::Resolver& resolver) {
  std::string text = sample.thread->name;
  for (const replay::Frame& frame : sample.stack.frames)
    text += " " + resolver.locations().function_at(frame.location).name;
  return text;
}

/// Returns the number of renewals.
std::uint64_t check_against_plain_resolver(const std::string& folder, const std::string& stitcher,
                                           replay::RenewalLimits limits) {
  const replay::ResolverOptions options{
      .stitcher = stitcher, .past_only = true, .search = {.capture_folder = folder}};
  replay::Replay plain(perfdata::Source(folder), options);
  replay::LiveResolver live(plain.reader().metadata(), options, limits);
  for (auto step = plain.next_record(); step.record != nullptr; step = plain.next_record()) {
    const replay::ResolvedSample* sample = live.consume(*step.record);
    if (sample == nullptr) continue;
    BOOST_REQUIRE_EQUAL(stack_in_words(*sample, live.current()),
                        stack_in_words(*step.sample, plain.resolver()));
  }
  return live.renewals();
}

replay::ProfileState profile_of(const std::string& folder,
                                const replay::LiveProfileSettings& settings) {
  replay::Replay capture(perfdata::Source(folder), {});
  replay::LiveProfile profile(settings);
  profile.attach(capture.resolver());
  while (const replay::ResolvedSample* sample = capture.next()) profile.add(*sample);
  return profile.state();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(live_bounds, Scratch)

BOOST_AUTO_TEST_CASE(a_renewed_resolver_knows_the_same_threads_and_mappings) {
  BOOST_TEST(check_against_plain_resolver(simulate("fork-exec"), "none", {.changes = 1}) > 4U);
  for (const char* scenario : {"shared-libraries", "system-calls"})
    BOOST_TEST(check_against_plain_resolver(simulate(scenario), "none", {.changes = 1}) > 1U);
  BOOST_TEST(check_against_plain_resolver(simulate("short-threads"), "none", {.changes = 99}) >
             50U);
}

BOOST_AUTO_TEST_CASE(callers_seen_only_at_the_start_survive_every_renewal) {
  // Only the first sample shows which of two callers leads to the chain.
  const std::string capture = simulate(R"(format: 1
sampling: {period: manual, samples: 200}
functions:
  main: [call: used, call: unused]
  used: [call: f1]
  unused: [call: f1]
chains:
  f: {length: 43, down: {25: [sample]}, leaf: [{loop: forever, do: [sample]}]}
)");
  BOOST_TEST(contains(lines_of(output_of(lbrsim({"script", "-i", capture, "--stitch", "best",
                                                 "--past-only", "--format", "jsonl"})))
                          .back(),
                      "\"used\""));
  BOOST_TEST(check_against_plain_resolver(capture, "best", {.samples = 20}) == 9U);
}

BOOST_AUTO_TEST_CASE(addresses_that_never_repeat_do_not_pile_up) {
  const perfdata::Metadata metadata = plain_metadata();
  replay::LiveResolver resolver(metadata, {}, {.locations = 100});
  replay::LiveProfile profile({.most_rows = 50, .most_nodes = 50});
  for (std::uint64_t number = 0; number < 30'000; ++number) {
    const perfdata::Record record = sample_at(number, number % 2 == 0 ? 0x10 : 0x1000 + number);
    const std::uint64_t renewals = resolver.renewals();
    const replay::ResolvedSample* sample = resolver.consume(record);
    if (number == 0 || resolver.renewals() != renewals) profile.attach(resolver.current());
    profile.add(*sample);
  }
  BOOST_TEST(resolver.current().locations().size() <= 100U);
  BOOST_TEST(profile.state().rows.size() <= 50U);
  BOOST_TEST(profile.state().names.size() < 11'000U);
  const replay::OutlineLine heaviest = replay::outline_of(profile.state(), {}).at(0);
  BOOST_TEST(heaviest.name.text == "[unknown]+0x10");
  BOOST_TEST(heaviest.share == 50);
}

BOOST_AUTO_TEST_CASE(trimmed_trees_keep_the_rows_exact_and_account_for_the_rest) {
  const std::string capture = simulate(R"(format: 1
sampling: {period: 5000, samples: 500}
functions: {main: [call: g]}
graphs: {g: {functions: 200, layers: 12, branching: 2, seed: 3}}
)");
  const replay::ProfileState whole = profile_of(capture, {});
  const replay::ProfileState trimmed = profile_of(capture, {.most_nodes = 100});
  BOOST_TEST(whole.outwards.nodes().size() > 500U);
  BOOST_TEST(trimmed.outwards.nodes().size() <= 100U);
  BOOST_TEST(trimmed.inwards.nodes().size() <= 100U);
  for (const auto& [key, row] : whole.rows)
    BOOST_TEST(trimmed.rows.at(key).inclusive == row.inclusive);

  // Each stack ends at the root or in what was not kept, so the ends add up to all samples.
  const replay::OutlineOptions callers{
      .children = false, .branch_limit = 0, .unfolding = replay::Unfolding::all_open};
  std::map<std::string, double> shares;
  for (const replay::OutlineLine& line : replay::outline_of(trimmed, callers)) {
    if (line.parent) shares[line.name.text] += line.share;
  }
  const double ends = shares["[not kept]"] + shares["_start"];
  BOOST_TEST(shares["[not kept]"] > 10);
  BOOST_TEST(ends == 100, boost::test_tools::tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(a_full_feed_drops_samples_but_keeps_mappings) {
  const auto item = [](const perfdata::Record& record) {
    return replay::FeedRecord{perfdata::OwnedRecord(record)};
  };
  replay::Feed feed(std::chrono::seconds(1), 10 * item(sample_at(1)).bytes());
  for (int number = 0; number < 25; ++number) feed.offer(item(sample_at(1)));
  feed.offer(item(perfdata::Mmap{.path = std::string("/kept")}));
  const auto items = feed.take({});
  BOOST_TEST(feed.dropped_samples() == 15U);
  BOOST_REQUIRE(items.size() == 11U);
  BOOST_TEST(std::get<replay::FeedRecord>(items.back()).record.as<perfdata::Mmap>()->path ==
             "/kept");
  feed.offer(item(sample_at(2)));
  BOOST_TEST(feed.dropped_samples() == 15U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

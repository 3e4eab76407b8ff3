#include <map>
#include <set>

#include "perfdata/read/reader.hpp"
#include "replay/capture/replay.hpp"
#include "sim/cpu/lbr_driver.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

// The rules of the model that captures from real machines bear out. docs/hardware-model.md lists
// them.

namespace lbrsim::test {
namespace {

using perfdata::Branch;

struct RealCapture {
  RealCapture(const std::string& name, const std::string& model)
      : cpu(sim::cpu_model(model)),
        metadata(perfdata::Reader(perfdata::Source(capture_path(name))).metadata()),
        samples(read_samples(capture_path(name))) {}

  template <typename Test>
  std::size_t entries_where(Test test) const {
    std::ptrdiff_t count = 0;
    for (const KeptSample& kept : samples) count += std::ranges::count_if(kept.branches, test);
    return static_cast<std::size_t>(count);
  }

  std::size_t entries() const {
    return entries_where([](const Branch&) { return true; });
  }

  /// The slot below the oldest entry.
  std::uint64_t bottom_of(const KeptSample& kept) const {
    return (kept.sample.hw_index + cpu.depth - kept.branches.size()) % cpu.depth;
  }

  /// Calls `visit` with each sample and the one before it in the same thread.
  template <typename Visit>
  void each_step(Visit visit) const {
    std::map<std::uint32_t, const KeptSample*> latest;
    for (const KeptSample& kept : samples) {
      if (const KeptSample* before = std::exchange(latest[kept.sample.tid], &kept)) {
        visit(*before, kept);
      }
    }
  }

  sim::CpuModel cpu;
  perfdata::Metadata metadata;
  std::vector<KeptSample> samples;
};

RealCapture tiger_lake_capture() { return {"callstack-tigerlake", "icelake"}; }
RealCapture haswell_capture() { return {"callstack-haswell", "haswell"}; }

/// What the model's driver delivers after one call.
std::vector<Branch> modelled_entries(const sim::CpuModel& cpu, sim::LbrMode mode) {
  sim::Lbr lbr(cpu.depth, mode);
  lbr.record({Address{0x1000}, Address{0x2000}, sim::BranchType::call, false, 1'000'000});
  std::vector<Branch> entries;
  sim::LbrDriver(cpu, {.mode = mode}).read_entries(lbr, entries);
  return entries;
}

bool has_prediction(const Branch& entry) { return entry.predicted() || entry.mispredicted(); }
bool has_cycle_count(const Branch& entry) { return entry.cycles() != 0; }
bool is_empty_slot(const Branch& entry) { return entry.from == 0; }

}  // namespace

BOOST_AUTO_TEST_SUITE(real_hardware_rules)

BOOST_AUTO_TEST_CASE(each_generation_has_the_models_depth) {
  SKIP_WITHOUT_CAPTURES();
  for (const RealCapture& capture :
       {tiger_lake_capture(), haswell_capture(), RealCapture("hybrid", "hybrid"),
        RealCapture("branches-amd", "amd-zen4")}) {
    BOOST_TEST(capture.metadata.lbr_depth(capture.metadata.events[0]).value_or(0) ==
               capture.cpu.depth);
  }
  const RealCapture skylake("branches-skylake", "skylake");
  BOOST_TEST(skylake.entries() == skylake.samples.size() * skylake.cpu.depth);
}

BOOST_AUTO_TEST_CASE(the_index_moves_by_one_slot_for_each_call_or_return) {
  SKIP_WITHOUT_CAPTURES();
  for (const RealCapture& capture : {tiger_lake_capture(), haswell_capture()}) {
    std::size_t steps = 0;
    capture.each_step([&](const KeptSample& before, const KeptSample& after) {
      BOOST_TEST(after.sample.hw_index < capture.cpu.depth);
      // With the same oldest calls, nothing has fallen off the bottom in between.
      if (before.branches.size() == after.branches.size() ||
          std::min(before.branches.size(), after.branches.size()) < 2 ||
          !std::equal(before.branches.rbegin(), before.branches.rbegin() + 2,
                      after.branches.rbegin())) {
        return;
      }
      ++steps;
      BOOST_TEST(capture.bottom_of(before) == capture.bottom_of(after));
    });
    BOOST_TEST(steps > 200U);
  }
}

BOOST_AUTO_TEST_CASE(a_return_clears_its_slot_so_a_ring_that_overflowed_is_short_again) {
  SKIP_WITHOUT_CAPTURES();
  const RealCapture capture = tiger_lake_capture();
  std::set<std::uint64_t> bottoms;
  for (const KeptSample& kept : capture.samples) {
    bottoms.insert(capture.bottom_of(kept));
    BOOST_TEST(kept.branches.size() < capture.cpu.depth);
  }
  BOOST_TEST(bottoms.size() > 5U);
  BOOST_TEST(capture.entries_where(is_empty_slot) == 0U);
}

BOOST_AUTO_TEST_CASE(the_bottom_of_the_ring_sinks_as_returns_pass_the_oldest_entry) {
  SKIP_WITHOUT_CAPTURES();
  // If an empty ring kept its index, each of these would take an overflow by 27 or more frames.
  const RealCapture capture = tiger_lake_capture();
  std::size_t small_falls = 0;
  capture.each_step([&](const KeptSample& before, const KeptSample& after) {
    const std::uint64_t fall =
        (capture.bottom_of(before) - capture.bottom_of(after)) % capture.cpu.depth;
    if (fall >= 1 && fall <= 5) ++small_falls;
  });
  BOOST_TEST(small_falls >= 4U);
}

BOOST_AUTO_TEST_CASE(a_new_thread_starts_with_an_empty_ring) {
  SKIP_WITHOUT_CAPTURES();
  std::set<std::uint32_t> threads;
  for (const KeptSample& kept : tiger_lake_capture().samples) {
    if (threads.insert(kept.sample.tid).second) BOOST_TEST(kept.branches.empty());
  }
  BOOST_TEST(threads.size() == 8U);
}

BOOST_AUTO_TEST_CASE(a_sample_in_the_kernel_carries_only_user_calls) {
  SKIP_WITHOUT_CAPTURES();
  const RealCapture capture = tiger_lake_capture();
  BOOST_TEST(std::ranges::count_if(capture.samples, [](const KeptSample& kept) {
               return kept.sample.in_kernel && !kept.branches.empty();
             }) > 100);
  BOOST_TEST(capture.entries_where([](const Branch& entry) { return entry.from >> 63U; }) == 0U);
}

BOOST_AUTO_TEST_CASE(no_flags_and_no_cycles_have_no_effect_on_haswell_or_with_pebs) {
  SKIP_WITHOUT_CAPTURES();
  for (const RealCapture& capture : {tiger_lake_capture(), haswell_capture()}) {
    const perfdata::Event& event = capture.metadata.events[0];
    BOOST_TEST(event.branch_option(PERF_SAMPLE_BRANCH_NO_FLAGS));
    BOOST_TEST(event.branch_option(PERF_SAMPLE_BRANCH_NO_CYCLES));
    const Branch modelled = modelled_entries(capture.cpu, sim::LbrMode::call_stack).at(0);
    BOOST_TEST(has_prediction(modelled));
    BOOST_TEST(capture.entries_where(has_prediction) == capture.entries());
    BOOST_TEST((capture.entries_where(has_cycle_count) > 0) == has_cycle_count(modelled));
  }
}

BOOST_AUTO_TEST_CASE(the_cycle_count_saturates) {
  SKIP_WITHOUT_CAPTURES();
  const RealCapture capture = tiger_lake_capture();
  const std::uint64_t limit =
      modelled_entries(capture.cpu, sim::LbrMode::call_stack).at(0).cycles();
  // A counter that wrapped would hit this value no more often than the thousand below it.
  BOOST_TEST(capture.entries_where([&](const Branch& entry) { return entry.cycles() == limit; }) >
             capture.entries_where([&](const Branch& entry) {
               return entry.cycles() < limit && entry.cycles() + 1000 >= limit;
             }));
}

BOOST_AUTO_TEST_CASE(a_precise_sample_of_a_call_has_that_call_in_its_ring) {
  SKIP_WITHOUT_CAPTURES();
  std::size_t in_user_space = 0;
  std::size_t own_calls = 0;
  std::size_t later_callchains = 0;
  for (const KeptSample& kept : tiger_lake_capture().samples) {
    if (kept.sample.in_kernel) continue;
    ++in_user_space;
    if (!kept.branches.empty() && kept.branches[0].from == kept.sample.ip) ++own_calls;
    const auto marker = std::ranges::find(kept.callchain, PERF_CONTEXT_USER);
    BOOST_TEST_REQUIRE(std::distance(marker, kept.callchain.end()) >= 2);
    if (marker[1] != kept.sample.ip) ++later_callchains;
  }
  BOOST_TEST(in_user_space == 1103U);
  BOOST_TEST(own_calls == 33U);
  BOOST_TEST(later_callchains == 1100U);

  const auto dropped_by = [](const replay::ResolverOptions& options) {
    std::size_t dropped = 0;
    replay::Replay replay(perfdata::Source(capture_path("callstack-tigerlake")), options);
    while (const replay::ResolvedSample* sample = replay.next()) {
      dropped += sample->sample->branches.size() -
                 static_cast<std::size_t>(std::ranges::count(
                     sample->stack.frames, replay::Origin::lbr, &replay::Frame::origin));
    }
    return dropped;
  };
  BOOST_TEST(dropped_by({.stitcher = "none"}) == 33U);
  BOOST_TEST(dropped_by({.stitcher = "perf"}) == 33U);
  BOOST_TEST(dropped_by({.stitcher = "perf", .imitate_perf = true}) == 0U);
}

BOOST_AUTO_TEST_CASE(plain_branches_come_with_their_empty_slots) {
  SKIP_WITHOUT_CAPTURES();
  const RealCapture capture("branches-skylake", "skylake");
  const std::vector<Branch>& first = capture.samples.at(0).branches;
  const std::vector<Branch> modelled = modelled_entries(capture.cpu, sim::LbrMode::branches);
  BOOST_TEST(first.size() == modelled.size());
  BOOST_TEST((is_empty_slot(first.back()) && is_empty_slot(modelled.back())));
}

BOOST_AUTO_TEST_CASE(zen_4_gives_predictions_and_no_cycles) {
  SKIP_WITHOUT_CAPTURES();
  const RealCapture capture("branches-amd", "amd-zen4");
  const Branch modelled = modelled_entries(capture.cpu, sim::LbrMode::branches).at(0);
  BOOST_TEST((has_prediction(modelled) && !has_cycle_count(modelled)));
  BOOST_TEST(capture.entries_where(has_prediction) == capture.entries());
  BOOST_TEST(capture.entries_where(has_cycle_count) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

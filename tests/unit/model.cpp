#include <map>
#include <set>

#include "binary/code/instruction.hpp"
#include "replay/capture/replay.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

/// Uses every kind of step that makes a branch.
const std::string every_branch = R"(
machine: {load_address: 0x5500_0000_0000}
timers: {tick: 700..900}
functions:
  main:
    - {call: walk, depth: 1..5}
    - {call: {leaf: 1, jumper: 2}, via: retpoline}
    - {setjmp: out, do: [call: leaver], else: [work: 3]}
    - {try: [call: thrower], catch: [zero_length_call]}
    - {if: 0.5, then: [resume: worker], else: [signal: tick]}
    - {loop: 0..3, do: [call: shared, syscall: 9]}
  walk: [{recurse: [walk], else: [tail_call: leaf]}]
  jumper: [{tail_call: [leaf]}]
  leaf: {frame: 4000, do: [work: 1..30]}
  leaver: [longjmp: out]
  thrower: [throw]
  worker: [call: leaf, yield]
  tick: [call: leaf]
libraries:
  libshared.so:
    functions: {shared: [{if: 0.5, then: [return]}, call: leaf]}
)";

/// The share of samples whose leaf is each function.
std::map<std::string, double> leaf_shares(const std::string& folder) {
  std::map<std::string, double> shares;
  replay::Replay replay(perfdata::Source(folder), {});
  double total = 0;
  while (const auto* sample = replay.next()) {
    ++shares[replay.locations().function_at(sample->leaf.location).name];
    ++total;
  }
  for (auto& [name, share] : shares) share /= total;
  return shares;
}

binary::Flow flow_for(perfdata::BranchType type) {
  using enum perfdata::BranchType;
  switch (type) {
    case conditional: return binary::Flow::conditional_jump;
    case call:
    case indirect_call: return binary::Flow::call;
    case ret: return binary::Flow::ret;
    case syscall: return binary::Flow::syscall;
    case sysret: return binary::Flow::next;
    default: return binary::Flow::jump;
  }
}

std::int64_t frame_bytes_at(replay::LocationId location, replay::Locations& locations) {
  const auto rule = locations[location].module->unwind_table()->rule_at(
      locations.describe(location).link_address.value_or(LinkAddress{}));
  return rule.value_or(binary::FrameRule{}).cfa_offset;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(model, Scratch)

BOOST_AUTO_TEST_CASE(every_recorded_branch_is_that_instruction_in_the_elf) {
  replay::Replay replay(
      perfdata::Source(
          simulate("sampling: {mode: branches, branch_types: true, period: 101, samples: 500}" +
                   every_branch)),
      {});
  std::set<perfdata::BranchType> types;
  while (const auto* sample = replay.next()) {
    for (const perfdata::Branch& branch : sample->sample->branches) {
      const replay::LocationId from = replay.resolver().locate(Address{branch.from});
      const LinkAddress address =
          replay.locations().describe(from).link_address.value_or(LinkAddress{});
      const auto instruction =
          binary::decode_instruction(replay.locations()[from].module->code()->bytes_at(address),
                                     branch.from)
              .value_or(binary::Instruction{binary::Flow::stop});
      BOOST_REQUIRE(instruction.flow == flow_for(branch.type()));
      BOOST_REQUIRE(instruction.target.value_or(branch.to) == branch.to);
      const bool is_indirect = branch.type() == perfdata::BranchType::indirect_call ||
                               branch.type() == perfdata::BranchType::indirect_jump;
      BOOST_REQUIRE(!is_indirect || !instruction.target);
      types.insert(branch.type());
    }
  }
  BOOST_TEST(types.size() == 8U);
}

BOOST_AUTO_TEST_CASE(the_unwind_tables_lead_from_each_stack_pointer_to_the_same_stack_top) {
  const validators::Case scored(simulate(R"(
sampling: {stack_pointer: true, period: 7, samples: 3000}
functions:
  main: [{call: walk, depth: 1..9}, {setjmp: out, do: [call: leaver]}, {call: [leaf], via: retpoline}]
  walk: [zero_length_call, {recurse: walk, else: [tail_call: leaf]}]
  leaver: [longjmp: out]
libraries: {libleaf.so: {functions: {leaf: [work: 5, syscall: 3]}}}
)"));
  replay::Replay replay(scored.capture, {});
  validators::TrueStacks truths(scored.truth, replay.resolver());
  std::set<std::uint64_t> tops;
  while (const auto* sample = replay.next()) {
    std::uint64_t top = sample->sample->registers[0];
    for (const replay::Frame& frame : truths.of(*sample)->frames) {
      top += static_cast<std::uint64_t>(frame_bytes_at(frame.location, replay.locations()));
    }
    tops.insert(top);
  }
  BOOST_TEST(tops.size() == 1U);
}

BOOST_AUTO_TEST_CASE(generated_binaries_pass_binutils_without_a_warning) {
  SKIP_WITHOUT("readelf");
  const Outcome outcome =
      shell("readelf --all --debug-dump --wide \"$1\"/binaries/*/*", {simulate(every_branch)});
  BOOST_TEST(outcome.err == "");
  BOOST_TEST(contains(outcome.out, "R_X86_64_JUMP_SLOT"));
  BOOST_TEST(contains(outcome.out, "DW_CFA_def_cfa_offset: 4016"));
}

BOOST_AUTO_TEST_CASE(a_callchain_holds_only_the_ip_in_its_user_part) {
  for (const KeptSample& kept : read_samples(simulate("system-calls"))) {
    BOOST_REQUIRE(kept.callchain.size() == (kept.sample.in_kernel ? 5U : 2U));
    BOOST_REQUIRE(kept.callchain[kept.callchain.size() - 2] == PERF_CONTEXT_USER);
  }
}

BOOST_AUTO_TEST_CASE(weights_and_chances_set_the_shares_of_time) {
  auto shares = leaf_shares(simulate(R"(
sampling: {period: 5000, samples: 20_000}
functions:
  main: [{if: 20%, then: [call: rare], else: [call: {often: 3, sometimes: 1}]}]
  rare: [work: 4000]
  often: [work: 4000]
  sometimes: [work: 2000..6000]
)"));
  BOOST_TEST(shares["rare"] == 0.2, boost::test_tools::tolerance(0.05));
  BOOST_TEST(shares["often"] == 0.6, boost::test_tools::tolerance(0.05));
  BOOST_TEST(shares["sometimes"] == 0.2, boost::test_tools::tolerance(0.05));
}

BOOST_AUTO_TEST_CASE(jitter_spreads_the_period_within_its_bounds) {
  std::set<std::uint64_t> periods;
  for (const KeptSample& kept : read_samples(
           simulate("sampling: {period: 100, jitter: 5%, samples: 500}\nfunctions: {main: []}"))) {
    periods.insert(kept.sample.period);
  }
  BOOST_TEST(periods.size() == 11U);
  BOOST_TEST(*periods.begin() == 95U);
}

BOOST_AUTO_TEST_CASE(from_ice_lake_on_skid_moves_only_the_index) {
  std::string text = read_file(scenario_path("skid"));
  text.replace(text.find("cpu: skylake"), 12, "cpu: icelake");
  const std::string icelake = simulate(text);
  BOOST_TEST(validators::score_stitcher(validators::Case(icelake), {}).wrong_ip == 0U);
  BOOST_TEST(std::ranges::any_of(read_samples(icelake), [](const KeptSample& kept) {
    return kept.sample.hw_index != kept.branches.size();
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

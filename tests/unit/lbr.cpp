#include "sim/cpu/lbr_driver.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

using perfdata::Branch;
using sim::BranchType;

/// A ring and its driver. The nth call comes from address 0x100 * n, ten cycles after the last.
struct Core {
  Core(std::string_view cpu, const sim::Sampling& sampling, sim::LbrRules rules = {})
      : lbr(sim::cpu_model(cpu).depth, sampling.mode, rules),
        driver(sim::cpu_model(cpu), sampling) {}

  void call(unsigned count) {
    for (; count > 0; --count) {
      lbr.record(
          {Address{0x100 * ++calls}, Address{0x9000'0000}, BranchType::call, false, clock += 10});
    }
  }
  void ret(unsigned count) {
    for (; count > 0; --count)
      lbr.record({Address{1}, Address{2}, BranchType::ret, false, clock += 10});
  }
  perfdata::Sample sample() {
    const perfdata::Sample sample =
        driver.make_sample({}, sim::SampleFacts::at_once({{.ring = &lbr}}));
    entries.assign(sample.branches.begin(), sample.branches.end());
    return sample;
  }

  sim::Lbr lbr;
  sim::LbrDriver driver;
  std::vector<Branch> entries;
  std::uint64_t calls = 0;
  std::uint64_t clock = 0;
};

std::uint64_t reads_for(std::string_view cpu, const sim::Sampling& sampling, unsigned calls) {
  Core core(cpu, sampling);
  core.call(calls);
  core.sample();
  return core.driver.register_reads();
}

Branch newest_entry(std::string_view cpu, const sim::Sampling& sampling) {
  Core core(cpu, sampling);
  core.call(2);
  return core.sample().branches[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lbr)

BOOST_AUTO_TEST_CASE(the_first_call_lands_in_slot_one) {
  Core core("skylake", {});
  core.call(5);
  BOOST_TEST(core.sample().hw_index == 5U);
  BOOST_TEST(core.entries.size() == 5U);
  BOOST_TEST(core.entries[0].from == 0x500U);
}

BOOST_AUTO_TEST_CASE(a_sample_holds_the_newest_calls_from_every_starting_slot) {
  for (const char* cpu : {"haswell", "skylake"}) {
    const unsigned slots = sim::cpu_model(cpu).depth;
    for (unsigned first_slot = 0; first_slot < slots; ++first_slot) {
      for (const unsigned depth : {15U, 16U, 17U, 31U, 32U, 33U, 63U, 64U, 65U}) {
        Core core(cpu, {});
        core.lbr.reset(first_slot, 0);
        core.call(depth);
        BOOST_TEST(core.sample().hw_index == (first_slot + depth) % slots);
        BOOST_TEST(core.entries.size() == std::min(depth, slots));
        BOOST_TEST(core.entries.back().from == 0x100 * (depth - core.entries.size() + 1));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(overwritten_frames_never_come_back) {
  Core core("skylake", {});
  core.call(43);
  core.ret(23);
  BOOST_TEST(core.sample().branches.size() == 9U);
  core.ret(12);
  BOOST_TEST(core.sample().hw_index == 8U);
  BOOST_TEST(core.entries.empty());
}

BOOST_AUTO_TEST_CASE(jumps_are_recorded_only_as_plain_branches) {
  const sim::TakenBranch jump{Address{0x10}, Address{0x20}, BranchType::jump};
  Core call_stack("arch-lbr", {});
  call_stack.lbr.record(jump);
  BOOST_TEST(call_stack.sample().branches.empty());
  Core plain("arch-lbr", {.mode = sim::LbrMode::branches});
  plain.lbr.record(jump);
  plain.ret(1);
  BOOST_TEST(plain.sample().branches.size() == 2U);
}

BOOST_AUTO_TEST_CASE(unfiltered_plain_branches_include_empty_slots_before_arch_lbr) {
  Core core("skylake", {.mode = sim::LbrMode::branches});
  core.call(3);
  BOOST_TEST(core.sample().branches.size() == 32U);
  BOOST_TEST((core.entries[3] == Branch{}));
}

BOOST_AUTO_TEST_CASE(a_pushed_zero_length_call_is_hidden_except_on_arch_lbr) {
  const sim::TakenBranch call{Address{0x10}, Address{0x15}, BranchType::call};
  for (const auto& [cpu, entries] : {std::pair("skylake", 0U), std::pair("arch-lbr", 1U)}) {
    Core core(cpu, {}, {.pushes_zero_length_calls = true});
    core.lbr.record(call);
    BOOST_TEST(core.sample().branches.size() == entries);
    BOOST_TEST(core.lbr.top() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(arch_lbr_has_no_index) {
  Core precise("arch-lbr", {});
  precise.call(3);
  BOOST_TEST(precise.sample().hw_index == perfdata::no_hw_index);
  Core imprecise("arch-lbr", {.precise = false});
  imprecise.call(3);
  BOOST_TEST(imprecise.sample().hw_index == 0U);
}

BOOST_AUTO_TEST_CASE(no_flags_and_no_cycles_act_only_by_skipping_the_info_register) {
  BOOST_TEST(newest_entry("skylake", {}).flags == 0U);
  BOOST_TEST(newest_entry("icelake", {.precise = false}).flags == 0U);
  BOOST_TEST(newest_entry("skylake", {.keep_flags = true}).cycles() == 10U);
  BOOST_TEST(newest_entry("haswell", {}).flags == Branch::predicted_bit);
  for (const char* cpu : {"goldmont", "icelake", "arch-lbr"})
    BOOST_TEST(newest_entry(cpu, {}).cycles() == 10U);
  BOOST_TEST((newest_entry("arch-lbr", {}).type() == BranchType::call));
}

BOOST_AUTO_TEST_CASE(cycles_saturate_at_16_bits) {
  Core core("goldmont", {});
  core.clock = 100'000;
  core.call(1);
  BOOST_TEST(core.sample().branches[0].cycles() == 65535U);
}

BOOST_AUTO_TEST_CASE(register_reads_follow_the_generation) {
  BOOST_TEST(reads_for("skylake", {}, 40) == 65U);
  BOOST_TEST(reads_for("skylake", {.keep_flags = true}, 40) == 97U);
  BOOST_TEST(reads_for("skylake", {}, 10) == 1U + 2 * 10 + 2);
  BOOST_TEST(reads_for("haswell", {.keep_flags = true}, 40) == 33U);
  BOOST_TEST(reads_for("icelake", {}, 40) == 1U);
  BOOST_TEST(reads_for("arch-lbr", {.precise = false}, 40) == 1U);
}

BOOST_AUTO_TEST_CASE(zen4_records_plain_branches_only) {
  BOOST_TEST(contains(error_from([] { Core("amd-zen4", {}); }), "no call-stack mode"));
  BOOST_TEST(newest_entry("amd-zen4", {.mode = sim::LbrMode::branches}).flags ==
             Branch::predicted_bit);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

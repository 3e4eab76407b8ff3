#include <fmt/core.h>

#include <type_traits>

#include "sim/cpu/lbr_driver.hpp"
#include "sim/cpu/mapped_code.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

static_assert(std::is_trivially_copyable_v<sim::Lbr> && std::is_trivially_copyable_v<sim::Sampling>,
              "the emulator copies them as bytes");

sim::Lbr ring_after_calls(unsigned depth, std::uint64_t count) {
  sim::Lbr ring(depth, sim::LbrMode::call_stack);
  for (std::uint64_t call = 1; call <= count; ++call)
    ring.record({Address{0x100 * call}, Address{0x100 * call + 0x80}, sim::BranchType::call});
  return ring;
}

/// At moment N the ip is N, the stack pointer 10 * N, and the ring has N calls.
struct ThreeMoments {
  /// The moments that a record takes its parts from, as digits: for the ip, the ring, the stack
  /// pointer and the callchain.
  std::string parts(std::string_view cpu, sim::Sampling sampling) const {
    sampling.stack_pointer = true;
    sim::LbrDriver driver(sim::cpu_model(cpu), sampling);
    const perfdata::Sample sample = driver.make_sample({}, facts);
    return fmt::format("{}{}{}{}", sample.ip, sample.branches.size(), sample.registers[0] / 10,
                       sample.callchain[1]);
  }

  std::array<sim::Lbr, 3> rings{ring_after_calls(32, 1), ring_after_calls(32, 2),
                                ring_after_calls(32, 3)};
  sim::SampleFacts facts{{Address{1}, Address{10}, &rings.at(0)},
                         {Address{2}, Address{20}, &rings.at(1)},
                         {{Address{3}, Address{30}, &rings.at(2)}}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sample_moments, ThreeMoments)

BOOST_AUTO_TEST_CASE(each_generation_takes_each_part_from_its_own_moment) {
  for (const char* cpu : {"haswell", "goldmont", "skylake"})
    BOOST_TEST(parts(cpu, {.pebs_timing = true}) == "1333");
  for (const char* cpu : {"icelake", "arch-lbr", "hybrid"}) {
    BOOST_TEST(parts(cpu, {.pebs_timing = true}) == "1223");
    BOOST_TEST(parts(cpu, {.pebs_timing = true, .late_stack_pointer = true}) == "1233");
    BOOST_TEST(parts(cpu, {.precise = false}) == "3333");
  }
}

BOOST_AUTO_TEST_CASE(without_pebs_timing_a_precise_record_is_from_before_its_instruction) {
  BOOST_TEST(parts("icelake", {}) == "1111");
  BOOST_TEST(parts("skylake", {}) == "1331");
}

BOOST_AUTO_TEST_CASE(ice_lake_reads_its_index_at_the_interrupt) {
  sim::LbrDriver driver(sim::cpu_model("icelake"), {.pebs_timing = true});
  BOOST_TEST(driver.make_sample({}, facts).hw_index == 3U);
}

BOOST_AUTO_TEST_CASE(a_stack_copy_comes_with_the_registers_of_the_interrupt) {
  facts.interrupt.registers[sim::Interruption::frame_pointer] = 77;
  facts.interrupt.stack.resize(100'000);
  sim::LbrDriver driver(sim::cpu_model("arch-lbr"),
                        {.pebs_timing = true, .call_graph = sim::CallGraph::dwarf});
  const perfdata::Sample sample = driver.make_sample({}, facts);
  using enum perfdata::UserRegister;
  BOOST_TEST(sample.ip == 1U);
  BOOST_TEST(sample.user_register(ip).value_or(0) == 3U);
  BOOST_TEST(sample.user_register(sp).value_or(0) == 30U);
  BOOST_TEST(sample.user_register(bp).value_or(0) == 77U);
  BOOST_TEST(sample.stack.size() == 8192U);
  BOOST_TEST((sample.callchain.empty() && sample.branches.empty()));
}

BOOST_AUTO_TEST_CASE(a_callchain_has_at_most_127_frames) {
  facts.interrupt.frame_chain.resize(200);
  sim::LbrDriver driver(sim::cpu_model("arch-lbr"), {});
  constexpr std::size_t marker = 1;
  BOOST_TEST(driver.make_sample({}, facts).callchain.size() == marker + 127);
}

BOOST_AUTO_TEST_CASE(the_filter_closes_the_gap_and_keeps_the_index_but_not_on_arch_lbr) {
  const auto holds_call = [](Address from) { return from != Address{0x200}; };
  sim::LbrDriver skylake(sim::cpu_model("skylake"), {.precise = false});
  const perfdata::Sample sample = skylake.make_sample({}, facts, holds_call);
  BOOST_TEST_REQUIRE(sample.branches.size() == 2U);
  BOOST_TEST(sample.branches[1].from == 0x100U);
  BOOST_TEST(sample.hw_index == 3U);
  sim::LbrDriver architectural(sim::cpu_model("arch-lbr"), {.precise = false});
  BOOST_TEST(architectural.make_sample({}, facts, holds_call).branches.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_ring_of_any_depth_keeps_its_newest_calls_and_can_be_rebuilt) {
  for (const unsigned depth : {1U, 24U, 256U}) {
    const sim::Lbr ring = ring_after_calls(depth, 300);
    sim::Lbr rebuilt(depth, sim::LbrMode::call_stack);
    rebuilt.restore(ring.top(), ring.slots());
    BOOST_TEST(rebuilt.top() == 300 % depth);
    for (unsigned age = 0; age < depth; ++age)
      BOOST_TEST(raw(rebuilt.entry(age).from) == 0x100 * (300 - age));
  }
}

BOOST_AUTO_TEST_CASE(real_code_holds_a_call_until_it_is_unmapped_or_its_process_execs) {
  const Scratch scratch;
  const std::string folder = scratch.simulate(
      "name: scenario\nsampling: {period: manual, samples: 1}\nfunctions: {main: [sample]}\n");
  const std::string path = lines_of(output_of(shell("ls $1/binaries/*/scenario", {folder}))).at(0);
  const auto file = binary::ElfFile::open(path);
  // _start begins with its call to main.
  const Address call{raw(file->entry())};
  const perfdata::Mmap mapping{{1, 1}, false, true, 0x40'1000, 0x1000, 0x1000, path};
  sim::MappedCode code;
  code.add_file(path, *file);
  code.follow(mapping);
  code.follow(perfdata::Fork{{2, 2}, 1, 1});
  BOOST_TEST(code.holds_call(1, call));
  BOOST_TEST(!code.holds_call(1, call + direct_call_bytes));
  code.unmap(1, Address{0x40'1000}, 1);
  BOOST_TEST(code.holds_call(1, call));
  code.unmap(1, call, 1);
  BOOST_TEST(!code.holds_call(1, call));
  BOOST_TEST(code.holds_call(2, call));
  code.follow(perfdata::Comm{{2, 2}, "other", true});
  code.follow(perfdata::Mmap{{2, 2}, false, true, 0x50'1000, 0x1000, 0x1000, path});
  BOOST_TEST(!code.holds_call(2, call));
  BOOST_TEST(code.holds_call(2, call + 0x10'0000));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

#include "tests/support/harness.hpp"
#include "validators/hardware/validation.hpp"

// The emulator stands in for a CPU, and what it gives is then spoiled in one way at a time.

namespace lbrsim::test {
namespace {

using validators::Observation;
using validators::Observations;

struct StandIn : Scratch {
  Observations observe(std::string_view benchmark, const std::string& cpu,
                       validators::PreciseTiming timing = {}) const {
    std::ranges::find(validators::microbenchmarks(), benchmark, &validators::Microbenchmark::name)
        ->trace(sim::cpu_model(cpu), {}, folder / "case", timing);
    return Observations(validators::Case(folder / "case"));
  }
};

validators::Verdict verdict_of(std::string_view name, const Observations& all) {
  return check_rule(
      *std::ranges::find(validators::hardware_rules(), name, &validators::HardwareRule::name), all);
}

/// The precise rules that do not pass, each marked if it is only skipped.
std::string precise_exceptions(const Observations& all) {
  using Result = validators::Verdict::Result;
  std::string names;
  for (const validators::HardwareRule& rule : validators::precise_rules()) {
    const Result result = check_rule(rule, all).result;
    if (result == Result::passed) continue;
    names += std::string(rule.name.substr(rule.name.find('-') + 1));
    names += result == Result::skipped ? "? " : " ";
  }
  return names;
}

Observations spoiled(Observations all, const std::function<void(Observation&)>& spoil) {
  std::ranges::for_each(all.spins, spoil);
  return all;
}

bool has_failed(const validators::Verdict& verdict) {
  return verdict.result == validators::Verdict::Result::failed;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(precise_validation, StandIn)

BOOST_AUTO_TEST_CASE(each_generation_passes_its_own_rules_and_fails_the_others) {
  Observations skylake = observe("dense_calls", "skylake");
  Observations ice_lake = observe("dense_calls", "icelake");
  BOOST_TEST(precise_exceptions(skylake) == "");
  BOOST_TEST(precise_exceptions(ice_lake) == "");
  BOOST_TEST(precise_exceptions(observe("dense_calls", "arch-lbr")) == "index? ");
  BOOST_TEST(verdict_of("precise-return", ice_lake).judged > 100U);
  std::swap(skylake.cpu, ice_lake.cpu);
  BOOST_TEST(precise_exceptions(skylake) == "call return ");
  BOOST_TEST(precise_exceptions(ice_lake) == "call return ");
}

BOOST_AUTO_TEST_CASE(a_sample_that_shows_the_moment_before_its_instruction_fails) {
  BOOST_TEST(contains(precise_exceptions(observe("dense_calls", "icelake", {.is_as_pebs = false})),
                      "call return callchain "));
}

BOOST_AUTO_TEST_CASE(a_late_stack_pointer_is_found_and_is_no_failure) {
  const Observations late = observe("dense_calls", "icelake", {.late_stack_pointer = true});
  BOOST_TEST(precise_exceptions(late) == "");
  BOOST_TEST(contains(verdict_of("precise-stack-pointer", late).finding, "late-stack-pointer"));
  BOOST_TEST(verdict_of("precise-stack-pointer", observe("dense_calls", "icelake")).finding ==
             "the stack pointer is from PEBS");
}

BOOST_AUTO_TEST_CASE(each_wrong_field_fails_its_own_rule) {
  const Observations all = observe("dense_calls", "icelake");
  const auto failures = [&](const std::function<void(Observation&)>& spoil) {
    return precise_exceptions(spoiled(all, spoil));
  };
  BOOST_TEST(failures([](Observation& seen) { seen.step.is_marked_exact = false; }) == "ip ");
  BOOST_TEST(failures([](Observation& seen) { seen.step.interrupt_ip = seen.step.ip; }) ==
             "callchain ");
  BOOST_TEST(failures([](Observation& seen) { seen.ring.at(0).branch.from += 6; }) == "call ");
  BOOST_TEST(failures([](Observation& seen) {
               seen.hw_index = static_cast<std::uint64_t>(seen.step.level_after);
             }) == "index ");
  BOOST_TEST(failures([](Observation& seen) {
               const std::uint64_t after = seen.step.stack_pointer.value_or(0);
               seen.step.stack_pointer = seen.step.is_call ? after + 8 : after - 8;
             }) == "stack-pointer ");
}

BOOST_AUTO_TEST_CASE(a_machine_that_refuses_pebs_skips_the_precise_rules) {
  Observations all = observe("dense_calls", "icelake");
  all.event.attr.precise_ip = 0;
  BOOST_TEST(precise_exceptions(all) == "ip? call? return? callchain? index? stack-pointer? ");
}

BOOST_AUTO_TEST_CASE(saturation_rests_on_many_gaps_and_outlasts_a_few_strays) {
  Observations all = observe("long_gaps", "skylake");
  const auto with_cycles = [&](std::uint16_t cycles, std::uint64_t every) {
    return spoiled(all, [=](Observation& seen) {
      using perfdata::Branch;
      std::uint64_t& flags = seen.ring.at(0).branch.flags;
      if (seen.number % every != 0) return;
      flags &= ~(Branch::max_cycles << Branch::cycles_shift);
      flags |= std::uint64_t{cycles} << Branch::cycles_shift;
    });
  };
  BOOST_TEST(verdict_of("cycles-saturate", all).agreeing >= 200U);
  BOOST_TEST(!has_failed(verdict_of("cycles-saturate", with_cycles(9, 53))));
  BOOST_TEST(has_failed(verdict_of("cycles-saturate", with_cycles(9, 1))));
  BOOST_TEST(!has_failed(verdict_of("cycles-restart", all)));
  BOOST_TEST(has_failed(verdict_of("cycles-restart", with_cycles(0xffff, 1))));
  all.spins.resize(20);
  BOOST_TEST(contains(verdict_of("cycles-saturate", all).reason, "fewer than 50"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

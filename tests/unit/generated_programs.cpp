#include <set>

#include "sim/generator/generator.hpp"
#include "sim/machine/machine.hpp"
#include "tests/support/harness.hpp"
#include "validators/fuzz/shrink.hpp"

namespace lbrsim::test {
namespace {

using sim::Feature;
using sim::Features;
using sim::GeneratedProgram;
using GeneratedKind = sim::GeneratedStep::Kind;

sim::GeneratedStep call_to(const std::string& name) {
  return {.kind = GeneratedKind::call, .targets = {name}};
}

void check_takes_all_samples(const GeneratedProgram& program, const Scratch& scratch) {
  const std::string text = to_yaml(program);
  BOOST_TEST_CONTEXT(text) {
    const auto summary = sim::simulate(sim::parse_scenario(text, "p.yaml"), scratch.folder / "p");
    BOOST_TEST(summary.samples == program.settings.samples);
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(generated_programs, Scratch)

BOOST_AUTO_TEST_CASE(every_program_takes_all_its_samples) {
  Features seen;
  for (std::uint64_t number = 0; number < 300; ++number) {
    const GeneratedProgram program = generate_program(1, number, Features::all());
    check_takes_all_samples(program, *this);
    seen = Features::parse(seen.text() + "," + Features::of(program).text());
  }
  BOOST_TEST(seen.text() == "all");
}

BOOST_AUTO_TEST_CASE(variants_run_and_gain_no_feature) {
  for (std::uint64_t number = 0; number < 30; ++number) {
    const GeneratedProgram program = generate_program(2, number, Features::all());
    const auto variants = validators::simpler_variants(program);
    for (std::size_t next = 0; next < variants.size(); ++next) {
      BOOST_TEST(Features::of(variants[next]).without(Features::of(program)).text() == "none");
      if (next % 16 == number % 16) check_takes_all_samples(variants[next], *this);
    }
  }
}

BOOST_AUTO_TEST_CASE(only_the_allowed_features_appear) {
  const Features allowed{Feature::tail_calls, Feature::longjmp};
  std::set<std::string> seen;
  for (std::uint64_t number = 0; number < 300; ++number) {
    BOOST_TEST(Features::of(generate_program(3, number, Features())).text() == "none");
    seen.insert(Features::of(generate_program(3, number, allowed)).text());
  }
  const std::set<std::string> expected{"none", "tail-calls", "longjmp", "tail-calls,longjmp"};
  BOOST_TEST(seen == expected);
}

BOOST_AUTO_TEST_CASE(seed_and_number_fix_the_program) {
  const auto text = [](std::uint64_t seed, std::uint64_t number) {
    return to_yaml(generate_program(seed, number, Features::all()));
  };
  BOOST_TEST(text(1, 2) == text(1, 2));
  BOOST_TEST(text(1, 2) != text(2, 1));
  BOOST_TEST(text(1, 2) != text(1, 3));
}

BOOST_AUTO_TEST_CASE(programs_that_could_fail_or_never_sample_are_unsound) {
  const auto is_sound_with = [](sim::GeneratedSteps main, sim::GeneratedSteps leaf) {
    return is_sound(GeneratedProgram{.functions = {{.name = "main", .steps = std::move(main)},
                                                   {.name = "a", .steps = std::move(leaf)}}});
  };
  const sim::GeneratedStep sample{.kind = GeneratedKind::sample};
  const sim::GeneratedStep jump{.kind = GeneratedKind::longjmp};
  const sim::GeneratedStep landing{.kind = GeneratedKind::setjmp, .body = {call_to("a")}};
  BOOST_TEST(is_sound_with({landing}, {sample, jump}));
  BOOST_TEST(!is_sound_with({landing}, {jump, sample}));
  BOOST_TEST(!is_sound_with({call_to("a")}, {sample, jump}));
  BOOST_TEST(!is_sound_with({call_to("a")}, {sample, call_to("a")}));
  BOOST_TEST(!is_sound_with(
      {sample, {.kind = GeneratedKind::loop, .amount = {1, 1'000'000}, .body = {call_to("a")}}},
      {}));
}

BOOST_AUTO_TEST_CASE(shrinking_keeps_only_what_the_failure_needs) {
  const auto has_long_chain = [](const GeneratedProgram& program) {
    return std::ranges::any_of(program.functions,
                               [](const auto& function) { return function.links >= 20; });
  };
  unsigned shrunk = 0;
  for (std::uint64_t number = 0; number < 20; ++number) {
    const GeneratedProgram program = generate_program(4, number, Features::all());
    if (!has_long_chain(program)) continue;
    const GeneratedProgram small = validators::shrink(program, has_long_chain);
    BOOST_TEST_CONTEXT(to_yaml(small)) {
      BOOST_TEST_REQUIRE(small.functions.size() == 2U);
      BOOST_TEST(small.functions[1].links == 20U);
      BOOST_TEST(Features::of(small).text() == "none");
      BOOST_TEST(small.settings.samples == 1U);
    }
    ++shrunk;
  }
  BOOST_TEST(shrunk > 5U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

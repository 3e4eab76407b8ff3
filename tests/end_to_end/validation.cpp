#include "validators/hardware/validation.hpp"

#include <filesystem>
#include <set>

#include "base/files/installation.hpp"
#include "sim/case/truth_writer.hpp"
#include "tests/support/backtraces.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

using validators::Verdict;
using RuleNames = std::set<std::string>;

/// Traces one microbenchmark, and returns those of its rules that end with `result`.
RuleNames rules_that(Verdict::Result result, const std::string& benchmark, const std::string& cpu,
                     const sim::LbrRules& rules) {
  const TemporaryFolder scratch;
  std::ranges::find(validators::microbenchmarks(), benchmark, &validators::Microbenchmark::name)
      ->trace(sim::cpu_model(cpu), rules, scratch / "case");
  const validators::Observations observations{validators::Case(scratch / "case")};
  RuleNames names;
  for (const validators::HardwareRule& rule : validators::hardware_rules()) {
    if (rule.benchmark == benchmark && check_rule(rule, observations).result == result) {
      names.emplace(rule.name);
    }
  }
  return names;
}

RuleNames failed_rules(const std::string& benchmark, const sim::LbrRules& rules) {
  return rules_that(Verdict::Result::failed, benchmark, "skylake", rules);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(validation, Scratch)

BOOST_AUTO_TEST_CASE(traced_truth_agrees_with_libgcc_on_every_microbenchmark) {
  for (const validators::Microbenchmark& benchmark : validators::microbenchmarks()) {
    if (benchmark.is_precise) continue;  // it has no spin
    const std::string printed =
        output_of(lbrsim({"trace", "-o", folder / "case", "--period", "5000", "--stitch", "none",
                          "--", benchmark.command(1).front(), "5000", "--backtrace"}));
    check_truth_against_backtraces(folder / "case", printed);
  }
}

BOOST_AUTO_TEST_CASE(every_program_and_every_rule_is_in_the_list_of_microbenchmarks) {
  RuleNames built;
  for (const auto& file : std::filesystem::directory_iterator(companion_path("microbenchmarks"))) {
    built.insert(file.path().filename());
  }
  RuleNames listed;
  for (const auto& benchmark : validators::microbenchmarks()) listed.emplace(benchmark.name);
  RuleNames judged;
  const std::string manual = read_file(source_path("docs/hardware-model.md"));
  for (const validators::HardwareRule& rule : validators::hardware_rules()) {
    judged.emplace(rule.benchmark);
    BOOST_TEST(contains(manual, "`" + std::string(rule.name) + "`"));
  }
  BOOST_TEST((built == listed && judged == listed));
}

BOOST_AUTO_TEST_CASE(the_model_passes_and_its_cases_can_be_checked_again_elsewhere) {
  const std::string table =
      output_of(lbrsim({"validate", "--source", "emulator", "-o", folder / "first"}));
  BOOST_TEST(contains(table, "from the emulator (skylake)"));
  BOOST_TEST(contains(table, " 0 failed, 0 skipped"));
  BOOST_TEST(contains(read_file(folder / "first/junit.xml"), R"(failures="0" skipped="0")"));
  std::filesystem::rename(folder / "first", folder / "moved");
  BOOST_TEST(output_of(lbrsim({"validate", folder / "moved"})) == table);

  sim::TruthWriter(folder / "moved/threads/truth.bin").finish();
  const Outcome without_truth =
      lbrsim({"validate", folder / "moved", "--junit", folder / "out.xml"});
  BOOST_TEST(without_truth.exit_code == 1);
  BOOST_TEST(contains(without_truth.out, "FAILED truth-of-threads"));
  BOOST_TEST(contains(without_truth.out, "FAILED new-thread on threads: too few samples"));
  BOOST_TEST(contains(read_file(folder / "out.xml"), R"(failures="2")"));
}

BOOST_AUTO_TEST_CASE(a_wrong_rule_fails_its_own_check) {
  BOOST_TEST(
      (failed_rules("chain", {.return_zeroes_slot = false}) == RuleNames{"return-zeroes-slot"}));
  BOOST_TEST((failed_rules("chain", {.empty_return_moves_top = false}) ==
              RuleNames{"empty-return-moves-top"}));
  const Outcome outcome = lbrsim({"validate", "--source", "emulator", "--break-rule",
                                  "zero-length-call", "-o", folder / "cases"});
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.out, "FAILED zero-length-call on zero_length_calls"));
  BOOST_TEST(contains(outcome.out, " 1 failed"));
}

BOOST_AUTO_TEST_CASE(no_rule_holds_for_a_ring_of_nonsense) {
  validators::Observation seen{.ring = {{{1, 2, perfdata::Branch::predicted_bit}}},
                               .truth = {Address{3}, Address{4}}};
  validators::microbenchmarks().front().trace(sim::cpu_model("skylake"), {}, folder / "case");
  validators::Observations observations{validators::Case(folder / "case")};
  observations.deepest = seen.truth.size();
  observations.spins.clear();
  for (; seen.number < 100; ++seen.number) {
    seen.function = seen.number % 2 == 0 ? "spin" : "spin_after";
    seen.hw_index = seen.number;
    observations.spins.push_back(seen);
  }
  for (const validators::HardwareRule& rule : validators::hardware_rules()) {
    if (rule.benchmark == "dense_calls") continue;  // precise_validation.cpp spoils those
    BOOST_TEST(contains(check_rule(rule, observations).reason, "contradicted"), rule.name);
  }
}

BOOST_AUTO_TEST_CASE(a_rule_that_a_cpu_cannot_show_is_skipped) {
  BOOST_TEST(
      (rules_that(Verdict::Result::skipped, "shallow", "arch-lbr", {}) == RuleNames{"index"}));
  BOOST_TEST((rules_that(Verdict::Result::skipped, "long_gaps", "haswell", {}) ==
              RuleNames{"cycles-restart", "cycles-saturate"}));
  BOOST_TEST(rules_that(Verdict::Result::passed, "chain", "haswell", {}).size() == 4U);
}

BOOST_AUTO_TEST_CASE(names_from_a_case_stay_text_in_the_junit_file) {
  const validators::Validation report{.cases = {{.info = {.name = "<a>", .cpu = "\"&\x1b"}}}};
  const std::string xml = validators::validation_junit({report});
  BOOST_TEST(contains(xml, "&lt;a&gt;"));
  BOOST_TEST(contains(xml, "(&quot;&amp;\\x1b)"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test

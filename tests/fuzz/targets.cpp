#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "base/files/output_file.hpp"
#include "base/text/choice.hpp"
#include "sim/case/true_counts.hpp"
#include "sim/machine/machine.hpp"
#include "sim/program/program.hpp"
#include "validators/outside/outside_stacks.hpp"
#include "validators/score/expectations.hpp"
#include "validators/score/loop_score.hpp"

namespace lbrsim::test {
namespace {

constexpr std::array<std::string_view, 5> target_names{"truth", "text", "scenario", "capture",
                                                       "index"};

/// Scenarios may be large and may run for long, but a fuzzer needs many short runs.
constexpr std::size_t max_simulated_operations = 5000;
constexpr std::uint64_t max_simulated_samples = 8;
constexpr unsigned max_progress_reports = 4;

struct RanLongEnough : std::exception {};

void run_briefly(sim::Scenario scenario, const std::string& folder) {
  scenario.samples = std::min(scenario.samples, max_simulated_samples);
  unsigned reports = 0;
  try {
    sim::simulate(scenario, folder, [&](double /*share*/) {
      if (++reports == max_progress_reports) throw RanLongEnough();
    });
  } catch (const RanLongEnough&) {
    return;
  }
  validators::failed_expectations(scenario, validators::Case(folder), {});
}

std::shared_ptr<validators::Case> seed_case(const FuzzFolders& folders, const std::string& name) {
  return std::make_shared<validators::Case>(folders.seeds + "/cases/" + name);
}

}  // namespace

std::string FuzzFolders::store(Bytes input) const {
  write_file(scratch / "input", input);
  return scratch / "input";
}

FuzzTarget truth_target(const FuzzFolders& folders) {
  const auto stacks = seed_case(folders, "shared-libraries");
  return [&folders, stacks, original = stacks->truth,
          loops = seed_case(folders, "nested-loops")](Bytes input) {
    if (text_of(input).starts_with("LBRCOUNT")) {
      sim::TrueCounts::decode(input, "input").encode();
      return;
    }
    stacks->truth = loops->truth = sim::Truth::load(folders.store(input));
    std::vector<Address> sites;
    for (const sim::TrueSample& sample : stacks->truth.samples())
      stacks->truth.copy_sites(sample.stack, sites);
    validators::score_loop_filters(*loops);
    const auto is_of_the_case = [&](const sim::TrueSample& sample) {
      return stacks->truth.find(sample.tid, sample.time) != nullptr;
    };
    if (std::ranges::any_of(original.samples(), is_of_the_case))
      validators::score_stitcher(*stacks, {});
  };
}

FuzzTarget text_target(const FuzzFolders& folders) {
  return [&folders, scored = seed_case(folders, "shared-libraries")](Bytes input) {
    const std::string path = folders.store(input);
    if (text_of(input).find(" branches:") != std::string_view::npos) {
      print_trace(path, {.imitate_perf = input.size() % 4 == 0, .search = {.symfs = folders.seeds}},
                  "beg4");
    } else {
      validators::score_outside_stacks(*scored, InputFile(path));
    }
  };
}

FuzzTarget scenario_target(const FuzzFolders& folders) {
  return [&folders](Bytes input) {
    sim::Scenario scenario = sim::parse_scenario(std::string(text_of(input)), "input.yaml");
    validators::validate_expectations(scenario);
    std::size_t operations = 0;
    for (const sim::Program& program : sim::compile(scenario)) operations += program.ops.size();
    if (operations <= max_simulated_operations)
      run_briefly(std::move(scenario), folders.scratch / "case");
  };
}

std::span<const std::string_view> fuzz_target_names() { return target_names; }

FuzzTarget make_fuzz_target(std::string_view name, const FuzzFolders& folders) {
  constexpr std::array makers{truth_target, text_target, scenario_target, capture_target,
                              index_target};
  return makers.at(choose("fuzz target", name, target_names))(folders);
}

}  // namespace lbrsim::test

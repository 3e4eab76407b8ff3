#include "sim/scenario/tags.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace lbrsim::sim {
namespace {

template <typename Test>
bool has_step_among(const Steps& steps, const Test& test) {
  return std::ranges::any_of(steps, [&](const Step& step) {
    return test(step) || has_step_among(step.body, test) || has_step_among(step.otherwise, test);
  });
}

template <typename Test>
bool has_step_where(const Scenario& scenario, const Test& test) {
  for (const auto* binaries : {&scenario.programs, &scenario.libraries}) {
    for (const Binary& binary : *binaries) {
      for (const Function& function : binary.functions) {
        if (has_step_among(function.steps, test)) return true;
      }
    }
  }
  return false;
}

template <Step::Kind kind>
bool has_step_of(const Scenario& scenario) {
  return has_step_where(scenario, [](const Step& step) { return step.kind == kind; });
}

struct DerivedTag {
  std::string_view name;
  bool (*applies)(const Scenario&);
};

constexpr auto derived_tags = std::to_array<DerivedTag>({
    {"anchors", [](const Scenario& run) { return run.sampling.anchor_every != 0; }},
    {"coroutines", has_step_of<Step::Kind::resume>},
    {"dlopen", has_step_of<Step::Kind::open_library>},
    {"exceptions", has_step_of<Step::Kind::throw_exception>},
    {"exec", has_step_of<Step::Kind::exec>},
    {"fork", has_step_of<Step::Kind::fork>},
    {"hybrid", [](const Scenario& run) { return run.cpu->hybrid; }},
    {"libraries", [](const Scenario& run) { return !run.libraries.empty(); }},
    {"longjmp", has_step_of<Step::Kind::longjmp>},
    {"lost-samples", [](const Scenario& run) { return run.sampling.lost != Chance(); }},
    {"old-kernel",
     [](const Scenario& run) { return !run.sampling.hw_index || !run.sampling.capabilities; }},
    {"pie", [](const Scenario& run) { return run.machine.load_address != 0; }},
    {"pipe", [](const Scenario& run) { return run.sampling.pipe; }},
    {"precise", [](const Scenario& run) { return run.sampling.pebs_timing; }},
    {"recursion", has_step_of<Step::Kind::recurse>},
    {"retpolines",
     [](const Scenario& run) {
       return has_step_where(run,
                             [](const Step& step) { return step.via == Step::Via::retpoline; });
     }},
    {"ring-depths", [](const Scenario& run) { return run.sampling.ring_depth != 0; }},
    {"signals",
     [](const Scenario& run) {
       return has_step_of<Step::Kind::signal>(run) ||
              std::ranges::any_of(run.programs,
                                  [](const Binary& program) { return !program.timers.empty(); });
     }},
    {"skid", [](const Scenario& run) { return run.sampling.skid.high != 0; }},
    {"system-calls", has_step_of<Step::Kind::syscall>},
    {"system-wide", [](const Scenario& run) { return run.sampling.system_wide; }},
    {"tail-calls", has_step_of<Step::Kind::tail_call>},
    {"threads", has_step_of<Step::Kind::thread>},
    {"zero-length-calls", has_step_of<Step::Kind::zero_length_call>},
});

}  // namespace

std::span<const std::string_view> derived_tag_names() {
  static constexpr auto names = [] {
    std::array<std::string_view, derived_tags.size()> all;
    std::ranges::transform(derived_tags, all.begin(), &DerivedTag::name);
    return all;
  }();
  return names;
}

std::vector<std::string> tags_of(const Scenario& scenario) {
  std::set<std::string> tags(scenario.tags.begin(), scenario.tags.end());
  for (const DerivedTag& tag : derived_tags) {
    if (tag.applies(scenario)) tags.emplace(tag.name);
  }
  return {tags.begin(), tags.end()};
}

}  // namespace lbrsim::sim

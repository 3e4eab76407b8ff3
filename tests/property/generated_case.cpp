#include "tests/property/generated_case.hpp"

#include <fmt/core.h>

#include "replay/capture/replay.hpp"
#include "sim/machine/machine.hpp"
#include "tests/property/for_all.hpp"

namespace lbrsim::test {

GeneratedCase::GeneratedCase(const GeneratedProgram& program)
    : samples_(sim::simulate(sim::parse_scenario(to_yaml(program), "generated.yaml"), folder())
                   .samples) {}

std::string PlacedStack::text() const {
  std::string result = fmt::format("thread {} at {}:", tid, time);
  for (const PlacedFrame& frame : frames)
    result += fmt::format(" {}+{:x}/{}", frame.binary, raw(frame.offset), name_of(frame.origin));
  return result;
}

std::vector<PlacedStack> resolved_stacks(const std::string& capture, std::string_view stitcher) {
  replay::Replay replay(perfdata::Source(capture), {.stitcher = std::string(stitcher)});
  std::vector<PlacedStack> stacks;
  while (const replay::ResolvedSample* sample = replay.next()) {
    stacks.push_back({sample->sample->tid, sample->sample->time});
    for (const replay::Frame& frame : sample->stack.frames) {
      const replay::Location& location = replay.locations()[frame.location];
      stacks.back().frames.push_back(
          {std::string(location.module == nullptr ? "unmapped" : location.module->short_name()),
           location.offset, frame.origin, frame.confidence});
    }
  }
  return stacks;
}

void require_same_stacks(const std::vector<PlacedStack>& before,
                         const std::vector<PlacedStack>& after, std::string_view stitcher) {
  REQUIRE_THAT(before.size() == after.size(),
               fmt::format("{} samples became {}", before.size(), after.size()));
  for (std::size_t number = 0; number < before.size(); ++number) {
    REQUIRE_THAT(before[number] == after[number],
                 fmt::format("with '{}', sample {} was\n{}\nand became\n{}", stitcher, number,
                             before[number].text(), after[number].text()));
  }
}

}  // namespace lbrsim::test

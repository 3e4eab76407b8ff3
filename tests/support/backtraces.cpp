#include "tests/support/backtraces.hpp"

#include <set>
#include <sstream>

#include "replay/capture/replay.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

using ReturnAddresses = std::vector<std::uint64_t>;

/// An unwinder also lists addresses that no call made.
void drop_frames_without_calls(const std::string& benchmark, bool is_after,
                               ReturnAddresses& frames) {
  // Outside the handler are the trampoline and the interrupted instruction.
  if (benchmark == "signals" && !is_after && frames.size() > 3) {
    frames.erase(frames.begin() + 1, frames.begin() + 3);
  }
  // Outside the coroutine is where it would go on return.
  if (benchmark == "coroutines" && is_after) frames.pop_back();
}

std::set<ReturnAddresses> printed_stacks(const std::string& printed, const std::string& benchmark,
                                         bool is_after) {
  std::set<ReturnAddresses> stacks;
  for (const std::string& line : lines_of(printed)) {
    if (!line.starts_with("0x")) continue;
    ReturnAddresses frames;
    std::istringstream words(line);
    for (std::uint64_t address = 0; words >> std::hex >> address;) frames.push_back(address);
    drop_frames_without_calls(benchmark, is_after, frames);
    stacks.insert(frames);
  }
  return stacks;
}

}  // namespace

void check_truth_against_backtraces(const std::string& case_folder, const std::string& printed) {
  const validators::Case checked(case_folder);
  const std::string& name = checked.info.name;
  const auto in_spin = printed_stacks(printed, name, false);
  const auto in_spin_after = printed_stacks(printed, name, true);
  replay::Replay replay(checked.capture, {});
  validators::TrueStacks truths(checked.truth, replay.resolver());
  std::size_t spins = 0;
  std::size_t matches = 0;
  while (const replay::ResolvedSample* sample = replay.next()) {
    const std::string& function = replay.locations().function_at(sample->leaf.location).name;
    if (!function.starts_with("spin")) continue;
    ++spins;
    const replay::CallStack* truth = truths.of(*sample);
    if (truth == nullptr) continue;
    ReturnAddresses frames;
    for (const replay::Frame& call : truth->calls()) {
      frames.push_back(raw(call.address) + replay.locations().instruction_length(call.location));
    }
    matches += (function == "spin" ? in_spin : in_spin_after).count(frames);
  }
  BOOST_TEST(spins >= 20U, name << " has only " << spins << " samples in its spins");
  BOOST_TEST(matches == spins, name << ": " << matches << " of " << spins << " stacks agree");
}

}  // namespace lbrsim::test

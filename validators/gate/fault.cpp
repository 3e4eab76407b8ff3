#include "validators/gate/fault.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

struct FaultWords {
  std::string_view name;
  /// It goes on with "1 of 2 samples".
  std::string_view deed;
};

constexpr std::array<FaultWords, fault_count> fault_words{{
    {"crash"},
    {"hang"},
    {"bad-output"},
    {"lost-sample", "gives no stack for"},
    {"repeated-sample", "gives several stacks for"},
    {"invented-sample"},
    {"wrong-leaf", "has the wrong leaf in"},
    {"wrong-ip", "has its leaf at an instruction that was not sampled in"},
    {"wrong-kernel-frame", "has the wrong kernel frames in"},
    {"reordered-frames", "puts the ring's frames out of order in"},
    {"wrong-frame", "adds a wrong frame to"},
    {"wrong-outer-frame", "has a wrong frame beyond the gap in"},
    {"needless-gap", "puts a gap among calls that the ring has in"},
    {"lost-frame", "loses a frame of the ring in"},
    {"lost-site", "only guesses a call site that the ring has in"},
    {"false-complete", "falsely claims the whole stack in"},
    {"wrong-name", "names the wrong function or file in"},
    {"lost-name", "leaves a function without its name in"},
    {"profile-error"},
}};

}  // namespace

std::span<const std::string_view> fault_names() {
  static constexpr auto names = [] {
    std::array<std::string_view, fault_count> all;
    std::ranges::transform(fault_words, all.begin(), &FaultWords::name);
    return all;
  }();
  return names;
}

Finding Finding::of_samples(Fault fault, std::uint64_t count, std::uint64_t all,
                            std::uint64_t first_sample) {
  return {fault,
          fmt::format("{} {} of {}", fault_words.at(static_cast<std::size_t>(fault)).deed,
                      with_separators(count), counted(all, "sample")),
          count, first_sample};
}

}  // namespace lbrsim::validators

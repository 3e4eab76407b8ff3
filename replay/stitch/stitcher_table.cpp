#include "replay/stitch/stitcher_table.hpp"

#include <algorithm>
#include <array>

#include "base/text/choice.hpp"
#include "replay/stitch/explained_perf_stitcher.hpp"
#include "replay/stitch/infer/inferring_stitcher.hpp"
#include "replay/stitch/perf_stitcher.hpp"

namespace lbrsim::replay {
namespace {

class RingAlone : public Stitcher {
 public:
  void stitch(const RingSample& /*sample*/, CallStack& /*stack*/) override {}
};

std::unique_ptr<Stitcher> make_ring_alone(Locations& /*locations*/, Explanation* /*explanation*/) {
  return std::make_unique<RingAlone>();
}

std::unique_ptr<Stitcher> make_perfs_rule(Locations& locations, Explanation* explanation) {
  if (explanation != nullptr) return make_explained_perf_stitcher(locations, *explanation);
  return std::make_unique<PerfStitcher>();
}

template <Boldness Level>
std::unique_ptr<Stitcher> make_inferring(Locations& locations, Explanation* explanation) {
  return make_inferring_stitcher(Level, locations, explanation);
}

constexpr auto known_stitchers = std::to_array<StitcherDescriptor>({
    {.name = stitcher_name::none, .drops_sampled_call = true, .make = make_ring_alone},
    {.name = stitcher_name::perf,
     .adds_frames = true,
     .is_perfs_rule = true,
     .needs_ring_depth = true,
     .piles_up_frames = true,
     .drops_sampled_call = true,
     .make = make_perfs_rule},
    {.name = stitcher_name::safe,
     .adds_frames = true,
     .gathers_evidence = true,
     .make = make_inferring<Boldness::safe>},
    {.name = "best",
     .adds_frames = true,
     .gathers_evidence = true,
     .make = make_inferring<Boldness::best>},
});

constexpr auto known_stitcher_names = [] {
  std::array<std::string_view, known_stitchers.size()> names{};
  std::ranges::transform(known_stitchers, names.begin(), &StitcherDescriptor::name);
  return names;
}();

}  // namespace

std::span<const StitcherDescriptor> stitcher_table() { return known_stitchers; }
std::span<const std::string_view> stitcher_names() { return known_stitcher_names; }

const StitcherDescriptor* find_stitcher(std::string_view name) {
  const auto position = find_choice(name, known_stitcher_names);
  return position ? &known_stitchers.at(*position) : nullptr;
}

const StitcherDescriptor& stitcher_named(std::string_view name) {
  return known_stitchers.at(choose("stitcher", name, known_stitcher_names));
}

std::unique_ptr<Stitcher> make_stitcher(std::string_view name, Locations& locations,
                                        Explanation* explanation) {
  return stitcher_named(name).make(locations, explanation);
}

}  // namespace lbrsim::replay

#include "replay/stitch/stitcher_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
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
     .takes_min_confidence = true,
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
  std::unique_ptr<Stitcher> stitcher = stitcher_named(name).make(locations, explanation);
  stitcher->configure({.allows_gaps = false});
  return stitcher;
}

std::string why_confidence_is_ignored(std::string_view setting,
                                      std::span<const std::string> names) {
  std::vector<std::string_view> takers;
  for (const StitcherDescriptor& stitcher : known_stitchers) {
    if (!stitcher.takes_min_confidence) continue;
    if (std::ranges::find(names, stitcher.name) != names.end()) return "";
    takers.push_back(stitcher.name);
  }
  return fmt::format("{} sets where the stitcher {} stops, and changes nothing for {}", setting,
                     fmt::join(takers, " or "),
                     names.empty() ? "another tool" : fmt::format("{}", fmt::join(names, " or ")));
}

double confidence_in(std::string_view text) {
  std::string_view number = text;
  const double scale = strip_percent_sign(number) ? 100 : 1;
  const double confidence = parse_real(number).value_or(0) / scale;
  if (confidence > 0 && confidence <= 1) return confidence;
  throw InputError(fmt::format(
      "expected a chance above 0 and at most 1, as in 0.9 or 90%, found '{}'", printable(text)));
}

}  // namespace lbrsim::replay

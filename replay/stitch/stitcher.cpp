#include "replay/stitch/stitcher.hpp"

#include <array>

#include "base/text/choice.hpp"
#include "replay/stitch/explained_perf_stitcher.hpp"
#include "replay/stitch/infer/inferring_stitcher.hpp"
#include "replay/stitch/perf_stitcher.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::array<std::string_view, 4> known_stitchers{"none", "perf", "safe", "best"};

class RingAlone : public Stitcher {
 public:
  void stitch(const RingSample& /*sample*/, CallStack& /*stack*/) override {}
};

}  // namespace

std::span<const std::string_view> stitcher_names() { return known_stitchers; }

std::unique_ptr<Stitcher> make_stitcher(std::string_view name, Locations& locations,
                                        Explanation* explanation) {
  name = known_stitchers.at(choose("stitcher", name, known_stitchers));
  if (name == "none") return std::make_unique<RingAlone>();
  if (name == "perf" && explanation != nullptr)
    return make_explained_perf_stitcher(locations, *explanation);
  if (name == "perf") return std::make_unique<PerfStitcher>();
  return make_inferring_stitcher(name == "safe" ? Boldness::safe : Boldness::best, locations,
                                 explanation);
}

}  // namespace lbrsim::replay

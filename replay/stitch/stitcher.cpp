#include "replay/stitch/stitcher.hpp"

#include <array>

#include "perfdata/io/choice.hpp"
#include "replay/stitch/perf_stitcher.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::array<std::string_view, 2> names{"none", "perf"};

class RingAlone : public Stitcher {
 public:
  void stitch(const RingSample& /*sample*/, CallStack& /*stack*/) override {}
};

}  // namespace

std::span<const std::string_view> stitcher_names() { return names; }

std::unique_ptr<Stitcher> make_stitcher(std::string_view name) {
  if (names.at(choose("stitcher", name, names)) == "perf") return std::make_unique<PerfStitcher>();
  return std::make_unique<RingAlone>();
}

}  // namespace lbrsim::replay

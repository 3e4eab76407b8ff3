#include "validators/hardware/obstacles.hpp"

#include <algorithm>

namespace lbrsim::validators {

std::string_view without_depth(const Observations& all) {
  return all.ring_depth == 0 ? "the capture does not state the ring's depth" : "";
}

std::string_view without_model(const Observations& all) {
  return all.cpu == nullptr ? "this generation has no model" : "";
}

std::string_view without_index(const Observations& all) {
  if (!all.event.branch_option(PERF_SAMPLE_BRANCH_HW_INDEX)) return "hw_idx is not recorded";
  const auto is_unwritten = [](const Observation& seen) {
    return seen.hw_index == 0 || seen.hw_index == perfdata::no_hw_index;
  };
  const bool has_index = all.cpu != nullptr ? all.cpu->design == sim::CpuModel::Design::ring
                                            : !std::ranges::all_of(all.spins, is_unwritten);
  return has_index ? without_depth(all) : "this CPU has no top-of-stack index";
}

std::string_view without_cycles(const Observations& all) {
  if (all.cpu == nullptr) return without_model(all);
  return all.cpu->counts_cycles ? "" : "this CPU counts no cycles";
}

std::string_view without_precision(const Observations& all) {
  constexpr unsigned level_with_exact_ip = 2;
  return all.event.attr.precise_ip >= level_with_exact_ip ? "" : "the event is not precise";
}

}  // namespace lbrsim::validators

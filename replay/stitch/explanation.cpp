#include "replay/stitch/explanation.hpp"

#include <fmt/core.h>

#include "replay/process/locations.hpp"

namespace lbrsim::replay {

void Explanation::add(std::size_t call, std::string text) {
  if (!reasons.empty() && reasons.back().last_call + 1 == call && reasons.back().text == text) {
    reasons.back().last_call = call;
  } else {
    reasons.push_back({call, call, std::move(text)});
  }
}

std::string place_name(Locations& locations, LocationId location) {
  const Function& function = locations.function_at(location);
  if (function.has_symbol)
    return fmt::format("{}+{:#x}", function.name, locations.describe(location).symbol_offset);
  const Location& where = locations[location];
  return where.module == nullptr
             ? fmt::format("{:#x}", raw(where.offset))
             : fmt::format("{}+{:#x}", module_name(where.module), raw(where.offset));
}

std::string frame_name(Locations& locations, const Frame& frame) {
  return frame.exact_site ? place_name(locations, frame.location)
                          : locations.function_at(frame.location).name + "+?";
}

}  // namespace lbrsim::replay

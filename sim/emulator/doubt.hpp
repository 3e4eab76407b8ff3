#pragma once

#include <cstdint>
#include <string_view>

namespace lbrsim::sim {

/// Why a sampled stack cannot be vouched for.
enum class Doubt : std::uint8_t { none, switching, taken_off, overwritten, unknown_callers };

constexpr std::string_view cause_of(Doubt doubt) {
  switch (doubt) {
    case Doubt::switching: return "the thread was between two stacks";
    case Doubt::taken_off: return "a return address had been taken off the stack";
    case Doubt::overwritten: return "a return address had been overwritten";
    case Doubt::unknown_callers: return "the callers on a copied stack could not be found";
    case Doubt::none: break;
  }
  return "";
}

}  // namespace lbrsim::sim

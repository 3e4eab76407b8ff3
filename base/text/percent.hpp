#pragma once

#include <cstdint>

namespace lbrsim {

/// `part` of `whole` in percent; 0 of nothing.
constexpr double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace lbrsim

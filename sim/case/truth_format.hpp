#pragma once

#include <cstdint>
#include <string_view>

namespace lbrsim::sim::truth_format {

inline constexpr std::string_view magic = "LBRTRUTH";
inline constexpr std::uint32_t version = 1;

/// The byte that starts each record.
enum class Tag : std::uint8_t {
  node = 'N',
  sample = 'S',
  history = 'H',
  /// Its counts have 16 bits, not 8.
  long_history = 'L',
  end = 'E',
};

}  // namespace lbrsim::sim::truth_format

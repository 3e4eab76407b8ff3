#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lbrsim::perfdata {

/// An event to sample in user space, as perf's -e names it.
struct NamedEvent {
  /// Without modifiers.
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  bool precise = false;

  /// Reads one of the kernel's generic events or a raw "r20c4", with the modifiers u, p and P.
  /// Throws an InputError for any other.
  static NamedEvent parse(std::string_view text);
};

}  // namespace lbrsim::perfdata

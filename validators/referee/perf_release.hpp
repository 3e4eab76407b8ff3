#pragma once

#include <compare>
#include <optional>
#include <string_view>

namespace lbrsim::validators {

/// A release of stock perf, and how it may differ from the 6.1 that we imitate. Only 6.1, 6.12 and
/// 7.3 have been run, so a difference is allowed from just after the last release that lacks it.
struct PerfRelease {
  unsigned major = 6;
  unsigned minor = 1;

  auto operator<=>(const PerfRelease&) const = default;

  /// In callchains, where 6.1 prints offsets in the files.
  bool may_print_addresses() const { return *this > PerfRelease{6, 1}; }
  /// With parameters; and a name that is also a mangled type, as "d" is of "double".
  bool may_demangle_fully() const { return *this > PerfRelease{6, 1}; }
  /// For an LBR stack, even that of a sample in the kernel. 6.1 takes the newest call's target.
  bool may_take_leaf_from_ip() const { return *this > PerfRelease{6, 12}; }
  /// A stack copy after an exec, where the new program has the addresses of the old one.
  bool may_unwind_by_replaced_code() const { return *this > PerfRelease{6, 12}; }

  /// From what `perf --version` prints.
  static std::optional<PerfRelease> parse(std::string_view text);
  /// Throws an UnavailableError if there is no perf. One that names no release is held to 6.1.
  static PerfRelease installed();
};

}  // namespace lbrsim::validators

#pragma once

#include <cstdint>
#include <string>

#include "base/progress.hpp"
#include "replay/resolver_options.hpp"

namespace lbrsim::validators {

struct PerfCheck {
  /// Those that agreed, up to the first that did not.
  std::uint64_t samples = 0;
  /// The first sample that differs, counted from 1, with both stacks; empty if none does.
  std::string difference;
  /// What perf wrote to standard error.
  std::string perf_warnings;
};

/// Has the installed perf resolve a capture, and compares every frame with ours when we imitate it.
/// Stock perf is the referee between our writer and our reader, which could share a mistake.
/// A newer perf is allowed the differences that PerfRelease names.
/// Stitches if `options` says "perf". Throws an UnavailableError if there is no perf.
PerfCheck check_against_perf(const std::string& capture, replay::ResolverOptions options,
                             const Progress& progress = {});

}  // namespace lbrsim::validators

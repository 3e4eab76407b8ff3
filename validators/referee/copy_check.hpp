#pragma once

#include <map>
#include <string>

#include "replay/resolver.hpp"
#include "validators/referee/perf_release.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {

/// Holds what a resolver has unwound of its current sample against what perf has.
class CopyCheck {
 public:
  explicit CopyCheck(replay::Resolver& resolver) : resolver_(&resolver) {}

  /// Empty if perf has the same leaf and the same calls, as far as the rules go. What it guesses
  /// beyond depends on the library that it was built with.
  std::string difference_from_perf(const replay::ResolvedSample& resolved,
                                   const PrintedSample& perfs, PerfRelease release);

 private:
  replay::Resolver* resolver_;
  /// By process id: what was mapped lowest when perf first unwound a sample.
  std::map<std::uint32_t, const binary::Module*> first_programs_;
};

}  // namespace lbrsim::validators

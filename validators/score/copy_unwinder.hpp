#pragma once

#include <map>
#include <string>
#include <vector>

#include "binary/unwind/unwinder.hpp"
#include "replay/resolver.hpp"
#include "validators/referee/perf_release.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {

/// Turns the stack copy of a resolver's current sample into an answer.
class CopyUnwinder {
 public:
  explicit CopyUnwinder(replay::Resolver& resolver) : resolver_(&resolver) {}

  /// Returns whether the stack reaches its root.
  bool unwind(const replay::ResolvedSample& resolved);
  const replay::CallStack& stack() const { return stack_; }

  /// Empty if perf has unwound the same leaf and the same calls. It shows more than calls: signal
  /// frames, and guesses where the rules or the copy end.
  std::string difference_from_perf(const replay::ResolvedSample& resolved,
                                   const PrintedSample& perfs, PerfRelease release);

 private:
  bool unwind(const replay::ResolvedSample& resolved, const binary::StackCopy& copy);

  replay::Resolver* resolver_;
  binary::Unwinder unwinder_;
  std::vector<Address> sites_;
  replay::CallStack stack_;
  /// By process id: what was mapped lowest when perf first unwound a sample.
  std::map<std::uint32_t, const binary::Module*> first_programs_;
};

}  // namespace lbrsim::validators

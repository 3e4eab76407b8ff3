#pragma once

#include "replay/stitch/explanation.hpp"
#include "replay/stitch/infer/timeline.hpp"

namespace lbrsim::replay::infer {

/// Puts the engine's reasons for one sample into words.
class Narrator {
 public:
  Narrator(Explanation& explanation, Locations& locations, CodeFacts& code, const Verdict& verdict);

  /// `stack` is as the ring gives it.
  void tell_of_ring(const RingSample& sample, const CallStack& stack);
  void tell_of_claims(const Claims& claims, double least_confidence);

 private:
  std::string function_of(LocationId location) const;
  std::string why(const Claim& claim, StateId callee) const;
  void tell_of_walk(const RingSample& sample);
  void tell_of_start();

  Explanation* explanation_;
  Locations* locations_;
  CodeFacts* code_;
  const Verdict* verdict_;
  const Evidence* evidence_;
};

}  // namespace lbrsim::replay::infer

#pragma once

#include "replay/stitch/infer/learn/evidence.hpp"

namespace lbrsim::replay::infer {

/// In a recursion with several ways down, many orders of the same frames add up to one height.
/// This measures it: each sighting is left out in turn, to see whether the others at its height
/// show its caller.
class Ambiguity {
 public:
  explicit Ambiguity(const Evidence& evidence) : evidence_(&evidence) {}

  /// The chance that the function's next frame at that height has a caller that is new there.
  double chance_of_new_caller(ProcedureId procedure, Position position);

 private:
  /// A height that was seen more than once.
  struct Retrial {
    std::pair<std::uint32_t, std::int32_t> height;
    double surprises = 0;
    double trials = 0;
  };

  /// Outermost first.
  const std::vector<Retrial>& retrials_of(ProcedureId procedure);

  const Evidence* evidence_;
  absl::flat_hash_map<ProcedureId, std::vector<Retrial>> retrials_;
};

}  // namespace lbrsim::replay::infer

#pragma once

#include <absl/container/node_hash_map.h>

#include <vector>

#include "replay/stitch/infer/evidence.hpp"

namespace lbrsim::replay {

/// Which calls can have made a function's frame at a position, and how likely each is.
///
/// By Bayes' rule, a call's chance is how often it is the function's caller anywhere (its `share`),
/// times how likely its own function is to be at the position that this would put it in (its
/// `fit`). The fit is high where that function was seen; elsewhere it follows from its own callers
/// in the same way, which is how a chain that no sample shows is found.
class CallerModel {
 public:
  struct Candidate {
    LocationId site{};
    double share = 0;
    double fit = 0;
  };

  struct Candidates {
    std::vector<Candidate> known;
    /// The sum of share times fit over the callers that are not listed.
    double others = 0;
    /// The first one's part of the whole.
    double lead = 0;
  };

  CallerModel(CodeFacts& code, const Evidence& evidence) : code_(&code), evidence_(&evidence) {}

  /// Valid until `forget`.
  const Candidates& candidates(ProcedureId procedure, StackPosition position);
  /// For when the evidence has grown.
  void forget();

 private:
  /// A function's callers, wherever it is.
  struct Shares {
    std::vector<std::pair<LocationId, double>> known;  // largest first
    double indirect = 0;  // through a pointer, from a site that was not seen to call it
  };

  struct Fit {
    double value = 0;
    double reach = 0;  // with which it was worked out
  };

  const Shares& shares_of(ProcedureId procedure);
  double chance_fit(StackPosition position) const;
  /// `reach` is the chance of the chain so far: the search ends where it becomes negligible.
  double fit_of(const CodeFacts::Place& place, StackPosition position, double reach, unsigned hops);
  template <typename Visit>
  double for_each_caller(ProcedureId procedure, StackPosition position, double reach, unsigned hops,
                         Visit visit);

  CodeFacts* code_;
  const Evidence* evidence_;
  absl::node_hash_map<ProcedureId, Shares> shares_;
  absl::flat_hash_map<std::uint64_t, Fit> fits_;
  absl::node_hash_map<std::uint64_t, Candidates> candidates_;
};

}  // namespace lbrsim::replay

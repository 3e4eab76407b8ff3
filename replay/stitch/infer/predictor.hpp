#pragma once

#include <optional>
#include <vector>

#include "replay/stitch/infer/caller_model.hpp"

namespace lbrsim::replay {

struct Prediction {
  LocationId site{};
  double chance = 0;
  /// Another caller that fits as well, and that nothing in the capture speaks for or against.
  std::optional<LocationId> hidden_rival;
};

/// Names the likeliest caller of one frame. The caller model says which calls are possible; the
/// frames inside this one, and what was seen near in time, choose among them.
class Predictor {
 public:
  Predictor(CodeFacts& code, const Evidence& evidence)
      : code_(&code), evidence_(&evidence), model_(code, evidence) {}

  /// `frames` runs from the leaf out to the frame whose caller is wanted, which is at `position`.
  /// The chance is 0 if there is no candidate.
  Prediction caller_of(std::span<const LocationId> frames, StackPosition position,
                       std::uint32_t now);
  void forget() { model_.forget(); }
  /// All that the last `caller_of` weighed, and what it left to unlisted callers.
  std::span<const Prediction> last_callers() const { return callers_; }
  double last_others() const { return others_; }

 private:
  void blend(const Links* seen, double prior_weight, bool may_add, std::uint32_t now);
  void normalise();
  std::optional<LocationId> hidden_rival(const CallerModel::Candidates& candidates,
                                         LocationId chosen) const;

  std::optional<LocationId> unseen_pointer_call(ProcedureId callee, LocationId chosen) const;

  CodeFacts* code_;
  const Evidence* evidence_;
  CallerModel model_;
  // The distribution being worked out.
  std::vector<Prediction> callers_;
  double others_ = 0;
};

}  // namespace lbrsim::replay

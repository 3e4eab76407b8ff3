#pragma once

#include <array>

#include "replay/capture/replay.hpp"
#include "validators/gate/ring_rule.hpp"
#include "validators/gate/trial.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// Holds each answer against its own sample's ring, so that a gain in one sample hides no loss in
/// another.
class RingComparison {
 public:
  explicit RingComparison(const Case& scored);

  /// For every sample in turn, as an AnswerObserver.
  void add(const AnsweredSample& answered);
  /// `score` is of the answers that were added.
  Trial finish(Score score);

 private:
  struct Occurrences {
    std::uint64_t count = 0;
    std::uint64_t first = 0;
  };

  void note(const AnsweredSample& answered, const FaultSet& faults);

  replay::Replay replay_;
  TrueStacks truths_;
  Scorer as_recorded_;
  Scorer as_resolved_;
  replay::CallStack recorded_;
  std::uint64_t number_ = 0;
  /// Some answer is longer or shorter than its ring.
  bool departs_from_ring_ = false;
  std::array<Occurrences, fault_count> occurrences_{};
  Trial trial_;
};

}  // namespace lbrsim::validators

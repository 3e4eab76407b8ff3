#pragma once

#include "replay/stitch/explanation.hpp"
#include "replay/stitch/infer/predictor.hpp"
#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

/// One attempt to add a caller.
struct InferenceStep {
  /// From the leaf out to the frame whose caller is wanted, which is at `position`.
  std::span<const LocationId> frames;
  StackPosition position;
  Prediction caller;
  /// The thread's previous sample had the same call in the same place.
  bool is_carried = false;
  /// That this call and all inside it are right.
  double chain_chance = 0;
};

/// Puts the engine's decisions about one sample into words, as they are made.
class Narrator {
 public:
  Narrator(Explanation& explanation, Locations& locations, CodeFacts& code,
           const Evidence& evidence, const Predictor& predictor, std::uint32_t now);

  /// Of the ring's calls, `fitting` fit the code, and `trusted` of those are kept.
  void checked_ring(const RingSample& sample, const CallStack& stack, std::size_t fitting,
                    std::size_t trusted);
  void starts_from(LocationId frame, StackPosition position, double broken_share);
  void added(const InferenceStep& step);
  void took_over(std::size_t first_call, std::size_t last_call);
  void refused(const InferenceStep& step, double least_chance);
  void withdrew(std::size_t first_call, std::size_t last_call);
  void reached_root(LocationId frame);

 private:
  std::string function_of(LocationId location) const;
  std::string nearest(const Sightings& sightings) const;
  std::string grounds(const InferenceStep& step) const;
  std::string rivals(const InferenceStep& step) const;

  Explanation* explanation_;
  Locations* locations_;
  CodeFacts* code_;
  const Evidence* evidence_;
  const Predictor* predictor_;
  std::uint32_t now_;
};

}  // namespace lbrsim::replay

#pragma once

#include <vector>

#include "replay/resolver.hpp"
#include "sim/case/truth.hpp"
#include "validators/score/flame_comparison.hpp"
#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// The truth of a resolver's current sample in the form of an answer: its leaf, then its calls.
class TrueStacks {
 public:
  TrueStacks(const sim::Truth& truth, replay::Resolver& resolver)
      : truth_(&truth), resolver_(&resolver) {}

  /// Null if the sample has no truth. Valid until the next call.
  const replay::CallStack* of(const replay::ResolvedSample& sample);

 private:
  const sim::Truth* truth_;
  replay::Resolver* resolver_;
  std::vector<Address> sites_;
  replay::CallStack stack_;
};

/// One sample with its answer. All of it lasts until the next sample.
struct AnsweredSample {
  replay::Resolver* resolver = nullptr;
  const replay::ResolvedSample* sample = nullptr;
  const replay::CallStack* answer = nullptr;
  /// Null for an anchor and for an unscored sample, whose answer and grade then mean nothing.
  const replay::CallStack* truth = nullptr;
  /// Another tool may give none, or several.
  std::size_t answer_count = 1;
  Grade grade;
  /// A sentence about the first name that is wrong or lacking.
  std::string_view naming_fault;
};

/// Compares answers with the truth, one sample at a time.
class Scorer {
 public:
  explicit Scorer(replay::Locations& locations, Detail detail = Detail::figures);

  void add(const replay::CallStack& answer, bool claims_complete, const replay::CallStack* truth,
           std::uint64_t period);
  void add(const AnsweredSample& answered);
  Score finish(std::string stitcher);

 private:
  void add_judged(const replay::CallStack& answer, const Grade& grade,
                  const replay::CallStack* truth, std::uint64_t period);
  void add_to_profile(const replay::CallStack& stack, double weight);
  void count_confidence(const replay::Frame& call, bool is_right);

  struct FunctionError {
    double weight = 0;  // the answers' less the truth's
    std::uint64_t last_stack = 0;
  };

  replay::Locations* locations_;
  Score score_;
  std::vector<FunctionError> errors_;  // by function
  std::uint64_t stack_count_ = 0;
  double total_weight_ = 0;
  std::optional<FlameComparer> flames_;
};

}  // namespace lbrsim::validators

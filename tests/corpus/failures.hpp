#pragma once

#include <map>
#include <set>

#include "tests/corpus/runs.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::corpus {

/// Classifies the samples of one run that are wrong or not whole.
class Failures {
 public:
  explicit Failures(replay::Locations& locations) : locations_(&locations) {}

  void add(const replay::CallStack& answer, const replay::CallStack& truth,
           const validators::Grade& grade);
  /// As shares of its samples.
  void write_to(Figures& figures) const;

 private:
  /// A callee and its caller.
  using Call = std::pair<const replay::Function*, const replay::Function*>;

  struct Stops {
    double in_recursion = 0;
    double elsewhere = 0;
  };

  const replay::Function* function_of(const replay::Frame& frame) const {
    return &locations_->function_at(frame.location);
  }

  replay::Locations* locations_;
  std::set<Call> recorded_;
  std::map<Call, Stops> stops_;
  double wrong_in_entry_ = 0;
  double wrong_from_leaf_ = 0;
  double wrong_from_root_ = 0;
};

}  // namespace lbrsim::corpus

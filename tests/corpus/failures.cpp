#include "tests/corpus/failures.hpp"

#include <algorithm>

namespace lbrsim::corpus {

void Failures::add(const replay::CallStack& answer, const replay::CallStack& truth,
                   const validators::Grade& grade) {
  const std::size_t last = grade.right_inner;
  for (std::size_t number = 0; number < last; ++number) {
    if (answer.calls()[number].origin != replay::Origin::inferred)
      recorded_.emplace(function_of(truth.frames[number]), function_of(truth.frames[number + 1]));
  }
  if (grade.is_wrong() && last >= answer.calls().size()) {
    ++wrong_from_root_;
  } else if (grade.is_wrong()) {
    ++(answer.calls()[last].origin == replay::Origin::inferred ? wrong_from_leaf_
                                                               : wrong_in_entry_);
  } else if (!grade.is_whole() && last < truth.calls().size()) {
    const auto outside = truth.calls().subspan(last);
    const replay::Function* callee = function_of(truth.frames[last]);
    Stops& stops = stops_[{callee, function_of(outside.front())}];
    const bool recurses = std::ranges::any_of(
        outside, [&](const replay::Frame& frame) { return function_of(frame) == callee; });
    ++(recurses ? stops.in_recursion : stops.elsewhere);
  }
}

void Failures::write_to(Figures& figures) const {
  constexpr std::size_t name_bytes = 40;
  const double unit = 100 / figures.samples;
  figures.wrong_in_entry = unit * wrong_in_entry_;
  figures.wrong_from_leaf = unit * wrong_from_leaf_;
  figures.wrong_from_root = unit * wrong_from_root_;
  for (const auto& [call, stops] : stops_) {
    figures.stops_in_recursion += unit * stops.in_recursion;
    (recorded_.contains(call) ? figures.stops_among_callers : figures.stops_at_unrecorded) +=
        unit * stops.elsewhere;
    figures.stops[call.first->name.substr(0, name_bytes) + " by " +
                  call.second->name.substr(0, name_bytes)] +=
        unit * (stops.in_recursion + stops.elsewhere);
  }
}

}  // namespace lbrsim::corpus

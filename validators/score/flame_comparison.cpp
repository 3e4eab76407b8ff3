#include "validators/score/flame_comparison.hpp"

#include <algorithm>

namespace lbrsim::validators {
namespace {

/// Half a page.
constexpr unsigned compared_flame_pixels = 572;

}  // namespace

StackId FlameComparer::push(Side& side, StackId outer, const replay::Frame& frame) {
  const replay::FunctionId function = locations_->describe(frame.location).function;
  if (index(function) >= side.names.size()) side.names.resize(index(function) + 1);
  std::optional<replay::FlameNameId>& name = side.names[index(function)];
  if (!name) name = side.tree.intern(locations_->function(function).name);
  return side.tree.push(outer, *name);
}

void FlameComparer::add(const replay::CallStack& answer, const replay::CallStack& truth,
                        std::size_t right, std::uint64_t period) {
  using replay::Tone;
  const std::uint64_t weight = std::max<std::uint64_t>(period, 1);
  const auto given = answer.user_frames();
  const bool has_right_leaf =
      !given.empty() && locations_->describe(given[0].location).function ==
                            locations_->describe(truth.frames[0].location).function;
  const auto tone_at = [&](std::size_t age, Tone otherwise) {
    const bool is_right = age == 0 ? has_right_leaf : age <= right;
    if (!is_right) return otherwise;
    return age == 0 ? Tone::recorded : replay::tone_of(given[age].origin);
  };

  StackId stack = empty_stack;
  for (std::size_t age = truth.frames.size(); age-- > 0;) {
    stack = push(truth_, stack, truth.frames[age]);
    truth_.tree.add(stack, tone_at(age, Tone::missing), weight);
  }

  stack = empty_stack;
  const bool is_exact = given.size() == truth.frames.size() && right == truth.calls().size();
  if (!is_exact && !locations_->reaches_root(answer)) {
    stack = answers_.tree.push(stack, answers_.tree.intern("[cut]"));
    answers_.tree.add(stack, Tone::missing, weight);
  }
  for (std::size_t age = given.size(); age-- > 0;) {
    stack = push(answers_, stack, given[age]);
    answers_.tree.add(stack, tone_at(age, Tone::wrong), weight);
  }
}

FlameComparison FlameComparer::finish() const {
  return {truth_.tree.lay_out(compared_flame_pixels), answers_.tree.lay_out(compared_flame_pixels)};
}

}  // namespace lbrsim::validators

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
                        const Grade& grade, std::uint64_t period) {
  using replay::Tone;
  const std::uint64_t weight = std::max<std::uint64_t>(period, 1);
  const auto inner = answer.user_frames();
  const std::span outer(answer.outer_calls);
  const auto inner_tone = [&](std::size_t age, Tone otherwise) {
    if (age == 0) return grade.leaf == Grade::Leaf::right ? Tone::recorded : otherwise;
    return age <= grade.right_inner ? replay::tone_of(inner[age].origin) : otherwise;
  };
  const auto outer_tone = [&](std::size_t from_root, Tone otherwise) {
    return from_root < grade.right_outer
               ? replay::tone_of(outer[outer.size() - 1 - from_root].origin)
               : otherwise;
  };

  StackId stack = empty_stack;
  for (std::size_t age = truth.frames.size(); age-- > 0;) {
    stack = push(truth_, stack, truth.frames[age]);
    truth_.tree.add(stack, inner_tone(age, outer_tone(grade.depth - age, Tone::missing)), weight);
  }

  stack = empty_stack;
  for (std::size_t from_root = 0; from_root < outer.size(); ++from_root) {
    stack = push(answers_, stack, outer[outer.size() - 1 - from_root]);
    answers_.tree.add(stack, outer_tone(from_root, Tone::wrong), weight);
  }
  if (answer.has_gap() || !(grade.has_every_call() || locations_->reaches_root(answer))) {
    stack = answers_.tree.push(stack, answers_.tree.intern(answer.has_gap() ? "[gap]" : "[cut]"));
    answers_.tree.add(stack, Tone::missing, weight);
  }
  for (std::size_t age = inner.size(); age-- > 0;) {
    stack = push(answers_, stack, inner[age]);
    answers_.tree.add(stack, inner_tone(age, Tone::wrong), weight);
  }
}

FlameComparison FlameComparer::finish() const {
  return {truth_.tree.lay_out(compared_flame_pixels), answers_.tree.lay_out(compared_flame_pixels)};
}

}  // namespace lbrsim::validators

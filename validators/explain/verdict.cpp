#include "validators/explain/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

/// What follows the number of an answer's calls.
std::string makeup_of(const NamedStack& stack) {
  std::string text;
  if (!stack.outer_calls.empty())
    text += fmt::format(", {} beyond a gap", stack.outer_calls.size());
  if (const std::size_t guessed = guessed_sites(stack); guessed > 0)
    text += ", " + counted(guessed, "site") + " guessed";
  return text;
}

std::string_view source_of(replay::Origin origin) {
  if (origin == replay::Origin::lbr) return "the ring holds";
  if (origin == replay::Origin::unwound) return "was unwound from the copy";
  return origin == replay::Origin::frame_pointer ? "the chain holds" : "it added";
}

}  // namespace

std::size_t call_count(const NamedStack& stack) {
  return std::max<std::size_t>(stack.frames.size(), 1) - 1;
}

std::optional<std::size_t> first_wrong_call(const NamedStack& stack) {
  if (!stack.grade || stack.grade->right_inner == stack.grade->inner) return std::nullopt;
  return stack.grade->right_inner + 1;
}

std::size_t guessed_sites(const NamedStack& stack) {
  constexpr auto is_exact = &NamedStack::Frame::exact_site;
  return static_cast<std::size_t>(std::ranges::count(stack.frames, false, is_exact) +
                                  std::ranges::count(stack.outer_calls, false, is_exact));
}

std::string verdict_on(const NamedStack& stack) {
  const std::size_t calls = call_count(stack) + stack.outer_calls.size();
  const std::string size = counted(calls, "call") + makeup_of(stack);
  if (!stack.grade) return "unscored, " + size;
  const Grade& grade = *stack.grade;
  const char* const claim = grade.claims_complete ? ", claimed whole" : "";
  if (const auto wrong = first_wrong_call(stack)) {
    return fmt::format("wrong from call {} on, which {}; {}{}", *wrong,
                       source_of(stack.frames[*wrong].origin), size, claim);
  }
  if (grade.right_outer < grade.outer) {
    return fmt::format("wrong beyond its gap, at call {} from the root; {}", grade.right_outer + 1,
                       size);
  }
  if (grade.is_wrong()) return "wrong; " + size + claim;
  if (grade.is_whole()) return (grade.is_exact() ? "exact, " : "whole, ") + size;
  return fmt::format("truncated, {} of {}{}", calls, counted(grade.depth, "call"),
                     makeup_of(stack));
}

}  // namespace lbrsim::validators

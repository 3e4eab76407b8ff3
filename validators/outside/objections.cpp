#include "validators/outside/objections.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "replay/stitch/explanation.hpp"

namespace lbrsim::validators {

std::vector<std::string> objections_to(const AnsweredSample& answered) {
  const Grade& grade = answered.grade;
  replay::Locations& locations = answered.resolver->locations();
  const auto place_of = [&](const replay::Frame& frame) { return frame_name(locations, frame); };
  std::vector<std::string> sentences;
  if (grade.leaf == Grade::Leaf::absent) {
    sentences.emplace_back(answered.answer_count == 0 ? "It leaves this sample out."
                                                      : "It gives this sample no frames.");
  }
  if (answered.answer_count > 1)
    sentences.push_back(fmt::format("It gives this sample {} times.", answered.answer_count));
  if (grade.leaf == Grade::Leaf::wrong) {
    sentences.push_back(fmt::format("Its leaf is {}, but the thread was at {}.",
                                    place_of(answered.answer->frames.front()),
                                    place_of(answered.truth->frames.front())));
  }
  if (grade.has_false_kernel_frame)
    sentences.emplace_back("Its kernel frames are not those of the sample's callchain.");
  if (grade.right_outer < grade.outer) {
    const bool has_room = grade.right_inner + grade.right_outer < grade.depth;
    sentences.push_back(fmt::format(
        "Beyond its gap, call {} from the root is {}, but {}.", grade.right_outer + 1,
        place_of(answered.answer->outer_calls[grade.outer - grade.right_outer - 1]),
        has_room
            ? "the true one is " + place_of(answered.truth->frames[grade.depth - grade.right_outer])
            : "the truth has no call left there"));
  }
  if (grade.right_sites < grade.right_inner) {
    sentences.push_back(fmt::format("It only guesses the site of {}.",
                                    counted(grade.right_inner - grade.right_sites, "call")));
  }
  if (grade.is_false_complete() && !grade.has_false_call())
    sentences.emplace_back("It claims to be the whole stack.");
  if (!answered.naming_fault.empty()) sentences.emplace_back(answered.naming_fault);
  return sentences;
}

}  // namespace lbrsim::validators

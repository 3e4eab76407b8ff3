#pragma once

#include <string>
#include <vector>

#include "validators/outside/function_names.hpp"
#include "validators/outside/spelling.hpp"
#include "validators/score/grade.hpp"

namespace lbrsim::validators {

/// Brings another tool's answers into our terms, and judges them.
class Translator {
 public:
  /// `resolver` shows each ring as it was recorded.
  Translator(const PrintedAnswers& answers, replay::Resolver& resolver, SpellingHabits habits,
             bool knows_every_name);

  /// For the resolver's current sample.
  Grade translate(const PrintedAnswers::Answer& given, const replay::ResolvedSample& sample,
                  const replay::CallStack& truth);
  /// These two are of the last answer. The second is about its first name that is wrong or lacking.
  const replay::CallStack& answer() const { return answer_; }
  const std::string& naming_fault() const { return naming_fault_; }

 private:
  using Printed = std::span<const PrintedFrameId>;

  bool are_the_kernels(Printed printed, const perfdata::Sample& sample);
  void check_kernel_name(PrintedFrameId printed);
  /// The ring, with or without the sampled call, if that is what the calls spell; or else nothing.
  std::span<const replay::Frame> ring_spelt_by(Printed calls);
  void add_leaf(PrintedFrameId printed, const replay::Frame& truth, const perfdata::Sample& sample);
  void check_leaf_without_address(PrintedFrameId printed, const replay::Frame& truth,
                                  const perfdata::Sample& sample);
  /// `expected` is the position among the true calls at which this one would be right.
  replay::Frame call_for(PrintedFrameId printed, std::size_t expected, bool is_inner,
                         bool expects_name);
  /// A bare name marks a guess, but some tools also print one for a function's first instruction.
  bool only_omits_zero_offset(PrintedFrameId printed, const replay::Frame& call);
  bool is_call(PrintedFrameId printed, const replay::Frame& call);
  /// The entry of the ring or the true call that a frame in the wrong position stands for.
  std::optional<replay::Frame> known_call(PrintedFrameId printed, std::size_t expected);
  void check_names(PrintedFrameId printed, const replay::Frame& frame, bool expects_name);

  NameChecker::Finding finding_for(PrintedFrameId printed, replay::LocationId location);
  void note_naming_fault(bool& flag, const PrintedFrame& given, std::string_view said,
                         const std::string& truth);

  const PrintedAnswers* answers_;
  replay::Resolver* resolver_;
  replay::Locations* locations_;
  FrameMatcher matcher_;
  NameChecker names_;
  absl::flat_hash_map<std::pair<PrintedFrameId, replay::LocationId>, NameChecker::Finding>
      findings_;

  std::vector<PrintedFrameId> printed_;
  std::span<const replay::Frame> ring_;
  std::span<const replay::Frame> spelt_ring_;
  const replay::CallStack* truth_ = nullptr;
  replay::CallStack answer_;
  /// What `judge` cannot see in the translated answer.
  Grade findings_so_far_;
  std::string naming_fault_;
};

}  // namespace lbrsim::validators

#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "replay/resolver.hpp"
#include "validators/outside/printed_answers.hpp"

// Tools print addresses, file offsets or link addresses, and of a call or of its return.

namespace lbrsim::validators {

/// All three forms of an address have the same place in their page.
constexpr std::uint64_t distance_within_page(std::uint64_t later, std::uint64_t earlier) {
  constexpr std::uint64_t page_bytes = 4096;
  return (later - earlier) % page_bytes;
}

/// How a file is seen to spell calls. Where two calls are adjacent, one's return address is the
/// other's site, and only the tool's habit tells which it means.
struct SpellingHabits {
  bool gives_sites = false;
  bool gives_returns = false;
};

/// Decides whether a printed frame stands for one of ours.
class FrameMatcher {
 public:
  enum class Match : std::uint8_t { no, yes, undecided };
  enum class ModuleFit : std::uint8_t { fits, another, unknown };

  FrameMatcher(const PrintedAnswers& answers, replay::Resolver& resolver,
               SpellingHabits habits = {})
      : answers_(&answers), resolver_(&resolver), habits_(habits) {}

  /// Learns from the tool's frames that can only mean one of `known_calls`.
  SpellingHabits learn_habits(std::span<const replay::Frame> known_calls);

  /// For each sample, before its frames are matched.
  void enter(const replay::Thread& thread) { thread_ = &thread; }
  Match is_call(PrintedFrameId printed, const replay::Frame& call);
  /// Whether `printed` is the address that claims the function of `call` alone, as `inject` has it.
  bool stands_for_function(PrintedFrameId printed, const replay::Frame& call);
  /// The frame that `printed` stands for, if that is in the function of `frame`.
  std::optional<replay::Frame> within_function(PrintedFrameId printed, const replay::Frame& frame,
                                               bool may_be_return);
  /// The likeliest meaning of a frame that is none of those expected, of which `near` is one.
  replay::Frame locate(PrintedFrameId printed, const replay::Frame& near, bool is_of_call);
  ModuleFit module_fit(PrintedFrameId printed, const binary::Module* module);

 private:
  struct CallFacts {
    /// 0 if no call can be decoded there.
    unsigned length = 0;
    bool follows_call = false;
    bool precedes_call = false;
  };

  /// What `frame` would be printed as: its address, its file offset and its link address.
  std::array<std::optional<std::uint64_t>, 3> forms_of(PrintedFrameId printed,
                                                       const replay::Frame& frame);
  /// The bytes from `call` to the printed place, if that is within an instruction's reach.
  std::optional<std::uint64_t> distance(PrintedFrameId printed, const replay::Frame& call);
  CallFacts facts_of(replay::LocationId call);
  bool is_at_stand_in(const replay::Frame& frame);

  const PrintedAnswers* answers_;
  replay::Resolver* resolver_;
  SpellingHabits habits_;
  const replay::Thread* thread_ = nullptr;
  absl::flat_hash_map<replay::LocationId, CallFacts> facts_;
  absl::flat_hash_map<std::pair<PrintedFrameId, const binary::Module*>, ModuleFit> fits_;
};

}  // namespace lbrsim::validators

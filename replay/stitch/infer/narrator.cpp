#include "replay/stitch/infer/narrator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"
#include "replay/process/threads.hpp"
#include "replay/stitch/infer/tuning.hpp"

namespace lbrsim::replay {
namespace {

/// Rivals with less are not worth a mention.
constexpr double least_told_chance = 0.001;

/// Rounded down, so that what falls short of a limit is never shown as reaching it.
std::string chance_text(double chance) {
  return fmt::format("{:.1f}%", std::floor(1000 * chance + 1e-9) / 10);
}

}  // namespace

Narrator::Narrator(Explanation& explanation, Locations& locations, CodeFacts& code,
                   const Evidence& evidence, const Predictor& predictor, std::uint32_t now)
    : explanation_(&explanation),
      locations_(&locations),
      code_(&code),
      evidence_(&evidence),
      predictor_(&predictor),
      now_(now) {
  explanation.reasons.clear();
}

std::string Narrator::function_of(LocationId location) const {
  return locations_->function_at(location).name;
}

void Narrator::checked_ring(const RingSample& sample, const CallStack& stack, std::size_t fitting,
                            std::size_t trusted) {
  if (trusted == sample.entries.size()) return;
  const LocationId inner = stack.user_frames()[trusted].location;
  const std::string call = place_name(*locations_, stack.calls()[trusted].location);
  std::string cause;
  if (trusted < fitting) {
    cause = fmt::format(
        "{} is often stale in this process, and no other sample shows its frame at this height",
        call);
  } else if (code_->at(inner).is_root) {
    cause = fmt::format("the thread starts in {}, so nothing is outside it", function_of(inner));
  } else {
    const LocationId target = sample.thread.memory().locate(Address{sample.entries[trusted].to});
    cause = fmt::format("{} calls {}, which cannot get to {} without another call", call,
                        function_of(target), function_of(inner));
  }
  explanation_->add(fmt::format("Drops the ring from call {} on: {}.", trusted + 1, cause));
}

void Narrator::starts_from(LocationId frame, StackPosition position, double broken_share) {
  if (code_->at(frame).is_root) return;
  std::string where;
  if (position.is_below_known_top()) {
    where = fmt::format("{} bytes below the stack's top",
                        with_separators(static_cast<std::uint64_t>(position.height)));
  } else if (position.has_height()) {
    where = position.is_above_top() ? "above the stack's top"
                                    : "at a known address in a stack whose top is unknown";
  }
  if (position.ring_depth != 0) {
    where += fmt::format("{}at depth {} modulo {}", where.empty() ? "" : ", ", position.depth,
                         position.ring_depth);
  }
  explanation_->add(fmt::format(
      "Starts from {}, {}.", function_of(frame),
      where.empty() ? "whose position is unknown: neither a stack pointer nor a slot gives it"
                    : where));
  if (broken_share > tuning::disturbed_share) {
    explanation_->add(
        fmt::format("{} of this process's rings do not fit its code, so its slots are not used, "
                    "and each choice is trusted less.",
                    chance_text(broken_share)));
  }
}

std::string Narrator::nearest(const Sightings& sightings) const {
  const auto [before, after] = sightings.distances(now_);
  const std::uint32_t distance = std::min(before, after);
  if (distance == 0) return "in this sample";
  return fmt::format("{} {}", counted(distance, "sample"), before <= after ? "earlier" : "later");
}

/// The most specific evidence that there is for the call.
std::string Narrator::grounds(const InferenceStep& step) const {
  const LocationId site = step.caller.site;
  const Context context(step.frames, *code_);
  const std::string callee = function_of(step.frames.back());
  const std::uint64_t key = context.keys().front();
  std::string text;
  if (const Sightings* here = sightings_of(site, evidence_->callers(key, step.position))) {
    text = fmt::format("seen to call {} at this position {}", callee, nearest(*here));
  } else if (const Sightings* anywhere = sightings_of(site, evidence_->callers(key))) {
    text = fmt::format("seen to call {} {}{}", callee, nearest(*anywhere),
                       step.position.is_known() ? ", but never at this position" : "");
  } else {
    const std::vector<LocationId>& direct = code_->callers_of(context.procedure()).sites;
    text = std::ranges::find(direct, site) != direct.end()
               ? fmt::format("calls {} in the code, though in no ring", callee)
               : fmt::format("calls through a pointer, but was never seen to call {}", callee);
  }
  const CodeFacts::Place place = code_->at(site);
  const Sightings* own = evidence_->sightings(place.procedure, step.position.caller_at(place));
  if (own != nullptr && sightings_of(site, evidence_->callers(key, step.position)) == nullptr)
    text += fmt::format("; {} was at the right position {}", function_of(site), nearest(*own));
  return text + (step.is_carried ? "; the thread's previous sample had it in the same place" : "");
}

std::string Narrator::rivals(const InferenceStep& step) const {
  Prediction next;
  for (const Prediction& caller : predictor_->last_callers()) {
    if (caller.site != step.caller.site && caller.chance > next.chance) next = caller;
  }
  std::string text;
  if (next.chance >= least_told_chance) {
    text = fmt::format(". Next best: {}, {}", place_name(*locations_, next.site),
                       chance_text(next.chance));
  }
  if (predictor_->last_others() >= least_told_chance)
    text += ". Callers unknown: " + chance_text(predictor_->last_others());
  return text;
}

void Narrator::added(const InferenceStep& step) {
  const ProcedureId callee = code_->at(step.frames.back()).procedure;
  const bool is_only_call =
      code_->has_one_caller(callee) && code_->callers_of(callee).sites[0] == step.caller.site;
  explanation_->add(
      step.frames.size(),
      is_only_call
          ? "the code has no other call of the function"
          : fmt::format("{}, {} ({} with those inside it): {}{}",
                        place_name(*locations_, step.caller.site), chance_text(step.caller.chance),
                        chance_text(step.chain_chance), grounds(step), rivals(step)));
}

void Narrator::took_over(std::size_t first_call, std::size_t last_call) {
  for (std::size_t call = first_call; call <= last_call; ++call)
    explanation_->add(call, "as in the thread's previous sample, which agrees all the way to here");
}

void Narrator::refused(const InferenceStep& step, double least_chance) {
  const std::string callee = function_of(step.frames.back());
  if (step.caller.chance <= 0) {
    explanation_->add(fmt::format("Stops at {}: {}.", callee,
                                  step.position.is_above_top()
                                      ? "its frame would be above the stack's top"
                                      : "neither the rings nor the code show a call that fits"));
    return;
  }
  std::string cause = "that is in a file which this process has not mapped";
  if (step.caller.hidden_rival && step.chain_chance <= 0) {
    cause = fmt::format("{} fits as well, and no ring speaks for or against it",
                        place_name(*locations_, *step.caller.hidden_rival));
  } else if (step.chain_chance < least_chance) {
    cause = fmt::format("with it the chain has {}, and needs {}", chance_text(step.chain_chance),
                        chance_text(least_chance));
  }
  explanation_->add(
      fmt::format("Stops at {}. Its likeliest caller is {}, {}, but {}. That call: {}{}.", callee,
                  place_name(*locations_, step.caller.site), chance_text(step.caller.chance), cause,
                  grounds(step), rivals(step)));
}

void Narrator::withdrew(std::size_t first_call, std::size_t last_call) {
  if (first_call > last_call) return;
  explanation_->add(fmt::format("Takes back {}: a chain that does not reach the root needs {}.",
                                first_call == last_call
                                    ? fmt::format("call {}", last_call)
                                    : fmt::format("calls {} to {}", first_call, last_call),
                                chance_text(tuning::partial_chance)));
}

void Narrator::reached_root(LocationId frame) {
  explanation_->add(fmt::format("Ends in {}, where the thread starts.", function_of(frame)));
}

}  // namespace lbrsim::replay

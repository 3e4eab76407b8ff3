#include "replay/stitch/infer/narrator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"
#include "replay/process/threads.hpp"

namespace lbrsim::replay::infer {
namespace {

/// Rounded down, so that what falls short of a limit is never shown as reaching it.
std::string chance_text(double chance) {
  return fmt::format("{:.1f}%", std::floor(1000 * std::clamp(chance, 0.0, 1.0) + 0.01) / 10);
}

/// Empty where time changes nothing.
std::string chances_text(const Claim& claim) {
  constexpr float noticed_change = 0.001F;
  const auto [timeless, past, future] = claim.chances;
  std::string text = chance_text(timeless);
  if (past >= 0 && std::abs(past - timeless) >= noticed_change)
    text += fmt::format("; with earlier samples {}", chance_text(past));
  if (future >= 0 && std::abs(future - timeless) >= noticed_change)
    text += fmt::format("; with later samples {}", chance_text(future));
  return text;
}

}  // namespace

Narrator::Narrator(Explanation& explanation, Locations& locations, CodeFacts& code,
                   const Verdict& verdict)
    : explanation_(&explanation),
      locations_(&locations),
      code_(&code),
      verdict_(&verdict),
      evidence_(verdict.knowledge.evidence) {
  explanation.reasons.clear();
}

std::string Narrator::function_of(LocationId location) const {
  return locations_->function_at(location).name;
}

void Narrator::tell_of_walk(const RingSample& sample) {
  const Extension& extension = verdict_->lesson.extension;
  if (extension.count != 0) {
    explanation_->add(fmt::format(
        "Takes {} from the frame-pointer chain, as far as it fits the code. The code supplies {}.",
        counted(extension.count, "call"), std::popcount(extension.inferred)));
  } else if (!sample.frame_chain.empty() && !(*evidence_)[verdict_->lesson.junction].is_root) {
    explanation_->add("The frame-pointer chain adds nothing that holds.");
  }
  if (extension.is_detached)
    explanation_->add("Frames may be missing just outside the leaf, so a gap follows it.");
  if (extension.risk != 0) {
    explanation_->add(fmt::format(
        "The {} is from the interrupt, and there is a chance of {}% that it joins the sample's "
        "stack elsewhere. A gap opens there if that is too much.",
        sample.source == StackSource::copy ? "copy" : "chain", extension.risk));
  }
}

void Narrator::tell_of_ring(const RingSample& sample, const CallStack& stack) {
  const Selection& selection = verdict_->lesson.selection;
  const auto calls = stack.calls();
  tell_of_walk(sample);
  if (sample.source != StackSource::ring) return;
  if (selection.first != 0) {
    explanation_->add(
        fmt::format("Drops the ring's newest {}: a precise sample's ring is later than its ip.",
                    counted(selection.first, "call")));
  }
  if (selection.late_risk != 0) {
    explanation_->add(
        fmt::format("The ring is from the later interrupt, and there is a chance of {}% that it "
                    "shows another call of the leaf's function. It is dropped if that is too much.",
                    selection.late_risk));
  }
  if (selection.is_doubtful) {
    explanation_->add(
        "Doubts all callers: a signal, a coroutine or a thunk may have led to the last frame.");
  }
  if (selection.has_returned_call) {
    explanation_->add(
        1, fmt::format("it had returned when the ring was noted, and the code shows it{}",
                       selection.returned_risk != 0 ? ", unless its function had jumped on" : ""));
  }
  if (selection.stale_count != 0) {
    explanation_->add(fmt::format("Skips calls {} to {} of the ring, which a jump has left stale.",
                                  selection.stale_first + 1,
                                  selection.stale_first + selection.stale_count));
  }
  if (verdict_->lesson.unchecked_end != 0) {
    explanation_->add(
        fmt::format("Call {} is of generated code, and does not lead straight to the frame inside "
                    "it, so it may be stale. The ring is dropped from there if a chance of 80% is "
                    "too little.",
                    selection[verdict_->lesson.unchecked_first] + 1));
  }
  if (selection.end >= calls.size()) return;
  const LocationId inner = (*evidence_)[verdict_->lesson.junction].some_site;
  const std::string call = place_name(*locations_, calls[selection.end].location);
  std::string cause =
      fmt::format("{} is often stale here, and the frames beyond it do not prove it live", call);
  if (code_->at(inner).is_root) {
    cause = fmt::format("the thread starts in {}, so nothing is outside it", function_of(inner));
  } else if (verdict_->lesson.extension.count != 0) {
    cause = "the frame-pointer chain is surer from there";
  } else if (selection.is_broken) {
    const LocationId target =
        sample.thread.memory().locate(Address{sample.entries[selection.end].to});
    cause = fmt::format("{} calls {}, which cannot get to {} without another call", call,
                        function_of(target), function_of(inner));
  }
  explanation_->add(fmt::format("Drops the ring from call {} on: {}.", selection.end + 1, cause));
}

void Narrator::tell_of_start() {
  const Evidence::State& junction = (*evidence_)[verdict_->lesson.junction];
  const Position position = junction.position;
  std::string where = "whose position is unknown";
  if (position.kind == Position::Kind::depth) {
    where = fmt::format("at depth {} modulo {}", position.value, std::uint32_t{position.scale});
  } else if (position.counts_from_top()) {
    where = fmt::format("{} bytes below the stack's top",
                        with_separators(static_cast<std::uint32_t>(position.value)));
  } else if (position.is_known()) {
    where = "at a known address in a stack whose top is unknown";
  }
  explanation_->add(fmt::format("Starts from {}, {}.", function_of(junction.some_site), where));
  if (const auto [before, after] = verdict_->outside_main; before || after) {
    explanation_->add(fmt::format(
        "Doubts the thread's main function: {} could have made this sample and all {} it.",
        before ? "a constructor" : "a destructor or an exit handler", before ? "before" : "after"));
  }
}

std::string Narrator::why(const Claim& claim, StateId callee) const {
  const Evidence::State& state = (*evidence_)[callee];
  const auto shows_it = [&](const Evidence::State& called) {
    return std::ranges::any_of(called.links,
                               [&](LinkId link) { return (*evidence_)[link].site == claim.site; });
  };
  const CodeFacts::Callers& callers = code_->callers_of(state.procedure);
  if (callers.direct.size() == 1 && !callers.is_pointed_at && claim.chances[0] > 0.999F)
    return "the code has no other call of the function";
  const char* witness = verdict_->lesson.source == StackSource::ring ? "ring" : "sample";
  std::string source = fmt::format("no {} shows it, but the code allows it", witness);
  if (shows_it((*evidence_)[state.anywhere])) source = fmt::format("a {} shows it", witness);
  if (state.position.is_known() && shows_it(state)) source += " at this position";
  return fmt::format("{}{}: {}", source, claim.is_site_exact ? "" : ", and the site is a guess",
                     chances_text(claim));
}

void Narrator::tell_of_claims(const Claims& claims, double least_confidence) {
  const Selection& selection = verdict_->lesson.selection;
  StateId state = verdict_->lesson.junction;
  if ((*evidence_)[state].is_root) return;
  tell_of_start();
  std::size_t call =
      selection.size() + (selection.has_returned_call ? 1 : 0) + verdict_->lesson.extension.count;
  for (const Claim& claim : claims.inner)
    explanation_->add(++call, why(claim, std::exchange(state, claim.state)));
  const std::string last = function_of((*evidence_)[state].some_site);
  if ((*evidence_)[state].is_root) {
    explanation_->add(fmt::format("Ends at {}, where the thread starts.", last));
    return;
  }
  const auto shortfall = [&](const Claim& claim) {
    return fmt::format("{} ({}), which would leave a confidence of {}, below {}",
                       function_of(claim.site), chances_text(claim), chance_text(claim.confidence),
                       chance_text(least_confidence));
  };
  explanation_->add(claims.refused_inner
                        ? fmt::format("Stops at {}. Its likeliest caller is {}.", last,
                                      shortfall(*claims.refused_inner))
                        : fmt::format("Stops at {}, for which no caller can be named.", last));
  if (claims.refused_inner && claims.unobserved > (1 - least_confidence) / 4) {
    explanation_->add(fmt::format("With only {} of this program, any rival keeps a chance of {}.",
                                  counted(evidence_->sample_count(), "sample"),
                                  chance_text(claims.unobserved)));
  }
  if (claims.outer.empty()) return;
  explanation_->add(fmt::format(
      "Beyond a gap, adds {} from the root to {}, with a confidence of {}.{}",
      counted(claims.outer.size(), "call"), function_of(claims.outer.back().site),
      chance_text(claims.outer.back().confidence),
      claims.refused_outer ? fmt::format(" Next would be {}.", shortfall(*claims.refused_outer))
                           : ""));
}

}  // namespace lbrsim::replay::infer

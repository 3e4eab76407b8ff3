#include "validators/score/recorded_stacks.hpp"

#include <algorithm>

#include "replay/capture/replay.hpp"
#include "validators/hardware/callchain_score.hpp"
#include "validators/score/copy_unwinder.hpp"
#include "validators/score/cost.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

Score score_copies(const Case& scored, bool of_anchors, const Progress& progress, Detail detail) {
  replay::Replay replay(scored.capture, {}, progress);
  TrueStacks truths(scored.truth, replay.resolver());
  Scorer scorer(replay.locations(), detail);
  CopyUnwinder copies(replay.resolver());
  while (const replay::ResolvedSample* sample = replay.next()) {
    if (sample->is_anchor != of_anchors) continue;
    const bool is_complete = copies.unwind(*sample);
    scorer.add(copies.stack(), is_complete, truths.of(*sample), sample->sample->period);
  }
  Score score = scorer.finish(of_anchors ? "anchors" : "dwarf");
  score.warnings = replay.warnings();
  std::erase(score.warnings, replay::no_unwinding_warning);
  return score;
}

Cost cost_of_unwinding(const Case& scored) {
  return measure_cost([&] {
    replay::Replay replay(scored.capture, {});
    CopyUnwinder copies(replay.resolver());
    while (const replay::ResolvedSample* sample = replay.next()) {
      if (sample->is_anchor) continue;
      copies.unwind(*sample);
      for (const replay::Frame& frame : copies.stack().frames)
        replay.locations().describe(frame.location);
    }
  });
}

bool has_frame_chains(const Case& scored) {
  // Beside plain branches, a modelled callchain is the ip alone unless more was asked for.
  return scored.info.source == "hardware" || !scored.metadata.has_plain_branches() ||
         std::ranges::count(scored.metadata.command_line, "--call-graph=fp") > 0;
}

}  // namespace

Score score_anchors(const Case& scored) { return score_copies(scored, true, {}, Detail::figures); }

std::optional<Score> score_recorded_stacks(const Case& scored, const Progress& progress,
                                           Detail detail) {
  if (scored.metadata.has_lbr_call_stacks() || scored.metadata.events.empty()) return std::nullopt;
  if (replay::has_only_stack_copies(scored.metadata.events.front())) {
    Score score = score_copies(scored, false, progress, detail);
    score.cost = cost_of_unwinding(scored);
    return score;
  }
  if (!has_frame_chains(scored)) return std::nullopt;
  return score_callchains(scored, progress, detail);
}

}  // namespace lbrsim::validators

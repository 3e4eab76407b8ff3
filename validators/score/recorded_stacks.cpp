#include "validators/score/recorded_stacks.hpp"

#include <algorithm>

#include "replay/capture/replay.hpp"
#include "validators/hardware/callchain_score.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

bool has_frame_chains(const Case& scored) {
  // Beside plain branches, a modelled callchain is the ip alone unless more was asked for.
  return scored.info.source == "hardware" || !scored.metadata.has_plain_branches() ||
         std::ranges::count(scored.metadata.command_line, "--call-graph=fp") > 0;
}

}  // namespace

Score score_anchors(const Case& scored) {
  replay::Replay replay(scored.capture, with_gaps({}));
  TrueStacks truths(scored.truth, replay.resolver());
  Scorer scorer(replay.locations());
  while (const replay::ResolvedSample* sample = replay.next()) {
    if (!sample->is_anchor) continue;
    scorer.add(sample->stack, claims_whole_stack(sample->stack, replay.locations()),
               truths.of(*sample), sample->sample->period);
  }
  Score score = scorer.finish("anchors");
  score.warnings = replay.warnings();
  return score;
}

bool has_recorded_stacks(const Case& scored) {
  if (scored.metadata.has_lbr_call_stacks() || scored.metadata.events.empty()) return false;
  return replay::has_only_stack_copies(scored.metadata.events.front()) || has_frame_chains(scored);
}

std::optional<Score> score_recorded_stacks(const Case& scored, const Progress& progress,
                                           Detail detail) {
  if (!has_recorded_stacks(scored)) return std::nullopt;
  if (!replay::has_only_stack_copies(scored.metadata.events.front()))
    return score_callchains(scored, progress, detail);
  Score score = score_stitcher(scored, {}, progress, detail);
  score.stitcher = "dwarf";
  score.cost = cost_of_stitcher(scored, {});
  return score;
}

}  // namespace lbrsim::validators

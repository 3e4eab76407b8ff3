#include "validators/hardware/callchain_score.hpp"

#include "replay/capture/replay.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

/// Go starts each goroutine with a return address in runtime.goexit, which no call has pushed.
bool drop_planted_root(replay::Locations& locations, replay::CallStack& answer) {
  if (answer.calls().empty() ||
      !locations.function_at(answer.frames.back().location).name.starts_with("runtime.goexit"))
    return false;
  answer.frames.pop_back();
  return true;
}

}  // namespace

Score score_callchains(const Case& scored, const Progress& progress, Detail detail) {
  replay::Replay replay(scored.capture, {}, progress);
  TrueStacks truths(scored.truth, replay.resolver());
  Scorer scorer(replay.locations(), detail);
  replay::CallStack answer;
  while (const replay::ResolvedSample* sample = replay.next()) {
    if (sample->is_anchor) continue;
    const replay::CallStack* truth = truths.of(*sample);
    answer = sample->stack;
    const bool is_complete =
        drop_planted_root(replay.locations(), answer) || replay.locations().reaches_root(answer);
    scorer.add(answer, is_complete, truth, sample->sample->period);
  }
  Score score = scorer.finish("fp");
  score.cost = cost_of_stitcher(scored, {});
  score.warnings = replay.warnings();
  return score;
}

}  // namespace lbrsim::validators

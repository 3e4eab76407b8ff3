#include "validators/hardware/callchain_score.hpp"

#include "binary/code/return_address.hpp"
#include "replay/capture/replay.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

void replace_returns_by_calls(const replay::CallStack& truth, replay::Locations& locations,
                              replay::CallStack& answer) {
  const std::size_t first_call = answer.frames.size() - answer.calls().size();
  for (std::size_t age = 0; age < std::min(answer.calls().size(), truth.calls().size()); ++age) {
    const replay::Frame& call = truth.calls()[age];
    replay::Frame& frame = answer.frames[first_call + age];
    const auto length = binary::CallLength::exactly(locations.instruction_length(call.location));
    if (binary::is_return_address(frame.address, call.address, length)) frame = call;
  }
}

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
    if (truth != nullptr) replace_returns_by_calls(*truth, replay.locations(), answer);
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

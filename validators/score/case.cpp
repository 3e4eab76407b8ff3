#include "validators/score/case.hpp"

#include "base/errors.hpp"
#include "replay/capture/replay.hpp"
#include "validators/score/cost.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {

Case::Case(const std::string& path)
    : folder(path),
      info(sim::CaseInfo::load(path)),
      capture(path + "/" + sim::case_file::capture),
      truth(sim::Truth::load(path + "/" + sim::case_file::truth)),
      metadata(perfdata::Reader(capture).metadata()) {}

replay::ResolverOptions with_gaps(replay::ResolverOptions options) {
  options.settings.allows_gaps = options.shows_only_calls = true;
  options.checks_stitcher = false;
  return options;
}

Score score_stitcher(const Case& scored, const replay::ResolverOptions& options,
                     const Progress& progress, Detail detail, const AnswerObserver& observe) {
  replay::Replay replay(scored.capture, with_gaps(options), progress);
  TrueStacks truths(scored.truth, replay.resolver());
  Scorer scorer(replay.locations(), detail);
  while (const replay::ResolvedSample* sample = replay.next()) {
    AnsweredSample answered{&replay.resolver(), sample, &sample->stack,
                            sample->is_anchor ? nullptr : truths.of(*sample)};
    if (answered.truth != nullptr) {
      answered.grade = judge(sample->stack, claims_whole_stack(sample->stack, replay.locations()),
                             *answered.truth, replay.locations());
    }
    if (!sample->is_anchor) scorer.add(answered);
    if (observe) observe(answered);
  }
  Score score = scorer.finish(options.stitcher);
  if (score.unscored == score.samples && !scored.truth.samples().empty()) {
    throw InputError::in_file(scored.folder,
                              "its truth is not that of its perf.data: no sample is in both");
  }
  score.warnings = replay.warnings();
  return score;
}

Cost cost_of_stitcher(const Case& scored, const replay::ResolverOptions& options) {
  return measure_cost([&] {
    replay::Replay replay(scored.capture, with_gaps(options));
    while (const replay::ResolvedSample* sample = replay.next()) {
      for (const replay::Frame& frame : sample->stack.frames)
        replay.locations().describe(frame.location);
      for (const replay::Frame& frame : sample->stack.outer_calls)
        replay.locations().describe(frame.location);
    }
  });
}

Score score_truth(const Case& scored) {
  replay::Replay replay(scored.capture, {});
  TrueStacks truths(scored.truth, replay.resolver());
  Scorer scorer(replay.locations());
  while (const replay::ResolvedSample* sample = replay.next()) {
    if (sample->is_anchor) continue;
    const replay::CallStack* truth = truths.of(*sample);
    scorer.add(truth != nullptr ? *truth : sample->stack, true, truth, sample->sample->period);
  }
  return scorer.finish("truth");
}

}  // namespace lbrsim::validators

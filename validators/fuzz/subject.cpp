#include "validators/fuzz/subject.hpp"

namespace lbrsim::validators {

Trial try_scenario(Examiner& examiner, const sim::Scenario& scenario, const Progress& heartbeat,
                   Examiner::Patience patience) {
  const Workbench bench(scenario, examiner.scratch(), heartbeat);
  const Subject& subject = examiner.subject();
  if (subject.stitcher.empty()) return examiner.examine(bench, heartbeat, patience);
  Trial trial;
  const Score& score =
      trial.score.emplace(score_stitcher(bench.scored(), subject.options(), heartbeat));
  if (const std::uint64_t added = score.tally.wrong - score.wrong_as_recorded; added > 0)
    trial.findings.push_back(Finding::of_samples(Fault::wrong_frame, added, score.samples));
  return trial;
}

}  // namespace lbrsim::validators

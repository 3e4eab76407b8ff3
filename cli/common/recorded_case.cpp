#include "cli/common/recorded_case.hpp"

#include "cli/common/console.hpp"
#include "validators/hardware/callchain_score.hpp"

namespace lbrsim::cli {

validators::Results score_stacks(const Scoring& scoring, const validators::Case& scored) {
  if (scored.has_lbr_call_stacks || scored.info.source != "hardware") return scoring.score(scored);
  // This refuses any stitcher but "none".
  if (scoring.names_stitchers()) scoring.score(scored);
  validators::Results results{.info = scored.info};
  results.add(
      validators::score_callchains(scored, ProgressLine("scoring").callback(), scoring.detail()));
  return results;
}

}  // namespace lbrsim::cli

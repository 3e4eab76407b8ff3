#include "base/files/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/script/jsonl_writer.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::cli {
namespace {

class TruthCommand {
 public:
  void declare(Arguments& arguments) { arguments.operand("DIR", folder_, true, "A case folder"); }

  ExitCode run() const {
    const validators::Case scored(folder_);
    replay::require_samples(scored.metadata, scored.folder);
    // The capture gives the mappings, and with them the names.
    replay::Replay replay(scored.capture, {});
    validators::TrueStacks truths(scored.truth, replay.resolver());
    replay::JsonLinesWriter writer(replay.locations());
    OutputFile output("-");
    while (const replay::ResolvedSample* sample = replay.next()) {
      if (const replay::CallStack* truth = truths.of(*sample)) {
        output.write(writer.format(*sample, truth->calls(), true));
      }
    }
    output.commit();
    warn(replay.reader().warnings());
    return ExitCode::success;
  }

 private:
  std::string folder_;
};

}  // namespace

Action declare_truth(Arguments& arguments) { return declare_command<TruthCommand>(arguments); }

}  // namespace lbrsim::cli

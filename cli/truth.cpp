#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/script/jsonl_writer.hpp"
#include "validators/branches/count_listing.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::cli {
namespace {

class TruthCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("DIR", folder_, true, "A case folder");
    arguments.choice("--format", "format", {"jsonl", "branches", "bolt"},
                     "The stacks as JSON Lines (default); or the count of each taken branch, as a "
                     "table or as BOLT's pre-aggregated profile",
                     [this](std::size_t chosen) { format_ = static_cast<Format>(chosen); });
    arguments.text("--binary", "FILE", binary_,
                   "Only the branches of this path or name (default for bolt: the program)");
  }

  ExitCode run() const {
    const validators::Case scored(folder_);
    if (format_ != Format::jsonl) return print_counts(scored);
    if (!binary_.empty()) throw InputError("--binary needs --format branches or bolt");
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
  enum class Format : std::uint8_t { jsonl, branches, bolt };

  ExitCode print_counts(const validators::Case& scored) const {
    OutputFile output("-");
    const auto write =
        format_ == Format::bolt ? validators::write_bolt_profile : validators::write_branch_counts;
    const std::vector<std::string> warnings = write(scored, binary_, output);
    output.commit();
    warn(warnings);
    return ExitCode::success;
  }

  std::string folder_;
  Format format_ = Format::jsonl;
  std::string binary_;
};

}  // namespace

Action declare_truth(Arguments& arguments) { return declare_command<TruthCommand>(arguments); }

}  // namespace lbrsim::cli

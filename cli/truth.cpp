#include <fmt/core.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_flags.hpp"
#include "cli/common/resolver_flags.hpp"
#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/export/export_table.hpp"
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
    declare_format(arguments);
    declare_demangling(arguments, options_.search);
    arguments.text("-o,--output", "FILE", output_, "Write here instead of to standard output");
    arguments.text("--binary", "FILE", binary_,
                   "Only the branches of this path or name (default for bolt: the program)");
  }

  ExitCode run() const {
    const validators::Case scored(folder_);
    const bool has_counts = format_ == Format::branches || format_ == Format::bolt;
    if (!has_counts && !binary_.empty())
      throw InputError("--binary needs --format branches or bolt");
    if (export_ != nullptr && export_->is_binary && output_ == "-" && ::isatty(STDOUT_FILENO) != 0)
      throw InputError(fmt::format("{}'s format is binary; name a file with -o", export_->name));
    check_is_not_input(output_, folder_);
    OutputFile output(output_);
    const std::vector<std::string> warnings =
        has_counts ? write_counts(scored, output) : write_stacks(scored, output);
    output.commit();
    warn(warnings);
    return ExitCode::success;
  }

 private:
  enum class Format : std::uint8_t { jsonl, branches, bolt, exported };

  void declare_format(Arguments& arguments) {
    Arguments::Words names{"jsonl", "branches", "bolt"};
    for (const replay::ExportFormat& format : replay::export_formats())
      names.push_back(format.name);
    arguments.choice("--format", "format", names,
                     "The stacks as JSON Lines (default) or for a viewer; or the count of each "
                     "taken branch, as a table (branches) or as BOLT's pre-aggregated profile",
                     [this](std::size_t chosen) {
                       const std::size_t first_export = index(Format::exported);
                       format_ = static_cast<Format>(std::min(chosen, first_export));
                       export_ = chosen < first_export
                                     ? nullptr
                                     : &replay::export_formats()[chosen - first_export];
                     });
  }

  // These return their warnings.

  std::vector<std::string> write_counts(const validators::Case& scored, OutputFile& output) const {
    const auto write =
        format_ == Format::bolt ? validators::write_bolt_profile : validators::write_branch_counts;
    return write(scored, binary_, output);
  }

  std::vector<std::string> write_stacks(const validators::Case& scored, OutputFile& output) const {
    replay::require_samples(scored.metadata, scored.folder);
    // The capture gives the mappings, and with them the names.
    replay::Replay replay(scored.capture, options_);
    validators::TrueStacks truths(scored.truth, replay.resolver());
    if (export_ != nullptr) return write_export(scored, replay, truths, output);
    replay::JsonLinesWriter writer(replay.locations());
    while (const replay::ResolvedSample* sample = replay.next()) {
      if (const replay::CallStack* truth = truths.of(*sample)) {
        output.write(writer.format(*sample, truth->calls(), true));
      }
    }
    return replay.reader().warnings();
  }

  std::vector<std::string> write_export(const validators::Case& scored, replay::Replay& replay,
                                        validators::TrueStacks& truths, OutputFile& output) const {
    // A score counts the samples of every event but the anchors', so they make one profile here.
    replay::Profile profile;
    profile.has_stacks = true;
    replay::TaskTable tasks(export_->separates_threads);
    std::vector<replay::Profile::Node> path;
    replay::ResolvedSample corrected;
    std::uint64_t unscored = 0;
    while (const replay::ResolvedSample* sample = replay.next()) {
      if (sample->is_anchor) continue;
      if (profile.event_name.empty()) profile.event_name = printable(sample->event->name);
      const replay::CallStack* truth = truths.of(*sample);
      if (truth == nullptr) {
        ++unscored;
        continue;
      }
      corrected.stack = *truth;
      const std::size_t end =
          replay::Profile::write_path(tasks.of(*sample->thread), corrected, path, 0);
      profile.add(std::span(path).first(end), sample->sample->period);
    }
    std::vector<std::string> warnings = replay.reader().warnings();
    if (unscored > 0)
      warnings.push_back("left out for lack of a truth: " + counted(unscored, "sample"));
    const auto key =
        export_->needs_addresses ? replay::FrameKey::address : replay::FrameKey::function;
    const replay::CallTree tree(profile, tasks, replay.locations(), {.key = key, .marks = false});
    const replay::FlamePageText text{.title = scored.info.name,
                                     .source = scored.info.source,
                                     .has_marks = false,
                                     .warnings = warnings};
    export_->write(
        {.tree = tree, .tasks = tasks, .page_text = [&] { return replay::FlamePageText(text); }},
        output);
    return warnings;
  }

  std::string folder_;
  Format format_ = Format::jsonl;
  /// Only with Format::exported.
  const replay::ExportFormat* export_ = nullptr;
  std::string output_ = "-";
  std::string binary_;
  replay::ResolverOptions options_;
};

}  // namespace

Action declare_truth(Arguments& arguments) { return declare_command<TruthCommand>(arguments); }

}  // namespace lbrsim::cli

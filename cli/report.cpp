#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_flags.hpp"
#include "cli/common/resolver_flags.hpp"
#include "replay/capture/replay.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/export/export_table.hpp"
#include "replay/export/flame_confidences.hpp"
#include "replay/report/background_profiler.hpp"
#include "replay/report/branch_report.hpp"
#include "replay/report/branch_view.hpp"
#include "replay/report/stack_report.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::cli {
namespace {

class ReportCommand {
 public:
  void declare(Arguments& arguments) {
    input_.declare(arguments);
    filter_.declare(arguments, "Only this event; an export takes the first otherwise");
    arguments.text("-o,--output", "FILE", output_, "Write here instead of to standard output");
    declare_format(arguments);
    arguments.option("-g,--call-graph", "[WORD,...]",
                     "graph|fractal|flat|folded|none, a threshold in percent, caller|callee, "
                     "function|srcline|address, branch, percent|period|count",
                     [this](const std::string& list) { options_.parse_call_graph(list); });
    arguments.flag("--branch-history", options_.branch_history,
                   "Show the branches that led to each sample");
    arguments.flag("-b,--branch-stack", shows_branch_view_,
                   "Count the recorded branches by their sources and targets");
    arguments.flag("--children,--no-children", options_.children,
                   "Count callees towards their callers (default)");
    declare_sort(arguments);
    arguments.option("--percent-limit", "PERCENT", "Hide rows and branches below this",
                     [this](const std::string& text) {
                       options_.percent_limit = options_.graph_limit = percentage_in(text);
                     });
    arguments.flag("--inline,--no-inline", options_.naming.inline_frames,
                   "Show inlined calls as frames");
    arguments.flag("--marks,--no-marks", options_.naming.marks,
                   "Mark cut stacks and guessed frames (default)");
    arguments.flag("--stdio", stdio_, "Accepted for perf's sake; the report is always plain text");
  }

  ExitCode run() {
    if (shows_branch_view_ || replay::names_branch_key(sort_)) return run_branch_view();
    options_.parse_sort(sort_);
    if (options_.branch_history && export_ != nullptr)
      throw InputError("branch history can only be shown as text");
    if (export_ != nullptr && export_->is_binary && output_ == "-" &&
        ::isatty(STDOUT_FILENO) != 0) {
      throw InputError(fmt::format("{}'s format is binary; name a file with -o", export_->name));
    }
    input_.check_not_input(output_);
    std::optional<ProgressLine> progress("reading");
    replay::Replay replay(perfdata::Source(input_.input()), input_.resolver_options(),
                          progress->callback());
    const perfdata::Reader& reader = replay.reader();
    replay::require_samples(reader.metadata(), reader.name());
    if (options_.branch_history) replay::require_plain_branches(reader.metadata(), reader.name());
    replay.filter = filter_.for_capture(reader.metadata());
    OutputFile output(output_);
    std::optional<replay::BranchReport> branches;
    if (options_.branch_history) branches.emplace(replay.resolver(), options_);
    replay::Profiles profiles(options_.sorts_by(replay::SortKey::pid) ||
                              (export_ != nullptr && export_->separates_threads));
    replay::BackgroundProfiler profiler(profiles);
    if (export_ != nullptr && export_->shows_confidence)
      confidences_.emplace(replay.locations(), options_.naming);
    bool has_samples = false;
    while (const replay::ResolvedSample* sample = replay.next()) {
      branches ? branches->add(*sample) : profiler.add(*sample);
      if (confidences_) confidences_->add(*sample);
      has_samples = true;
    }
    profiler.finish();
    progress.reset();
    branches ? branches->write(output) : write(profiles, replay, output);
    output.commit();
    warn(replay.warnings());
    if (branches) warn(branches->warnings());
    if (!has_samples) warn({reader.name() + ": no samples to report"});
    return ExitCode::success;
  }

 private:
  void declare_sort(Arguments& arguments) {
    Arguments::Words keys{"dso", "symbol", "srcline"};
    keys.insert(keys.end(), replay::branch_key_names.begin(), replay::branch_key_names.end());
    arguments.list("-s,--sort", "KEY,...", keys, "The columns that tell rows apart",
                   [this](const std::string& list) { sort_ = list; });
  }

  ExitCode run_branch_view() {
    const std::vector<replay::BranchKey> keys = replay::parse_branch_keys(sort_);
    if (options_.branch_history)
      throw InputError("give either --branch-history, or -b and its sort keys");
    if (export_ != nullptr) throw InputError("the branch view can only be shown as text");
    input_.check_not_input(output_);
    std::optional<ProgressLine> progress("reading");
    replay::Replay replay(perfdata::Source(input_.input()), input_.resolver_options(),
                          progress->callback());
    const perfdata::Reader& reader = replay.reader();
    replay::require_plain_branches(reader.metadata(), reader.name());
    replay.filter = filter_.for_capture(reader.metadata());
    OutputFile output(output_);
    replay::BranchView view(replay.resolver(), keys);
    while (const replay::ResolvedSample* sample = replay.next()) view.add(*sample);
    progress.reset();
    view.write(options_.percent_limit, output);
    output.commit();
    warn(replay.warnings());
    warn(view.warnings());
    return ExitCode::success;
  }

  void declare_format(Arguments& arguments) {
    Arguments::Words names{"text"};
    for (const replay::ExportFormat& format : replay::export_formats())
      names.push_back(format.name);
    arguments.choice("--format", "format", names, "What to write (default: text)",
                     [this](std::size_t chosen) {
                       export_ = chosen == 0 ? nullptr : &replay::export_formats()[chosen - 1];
                     });
  }

  replay::FlamePageText page_text(replay::Replay& replay) const {
    namespace fs = std::filesystem;
    replay::FlamePageText text{.title = replay.reader().name(),
                               .source = "a capture",
                               .stitcher = replay.resolver().options().stitcher,
                               .has_marks = options_.naming.marks,
                               .warnings = replay.warnings(),
                               .confidences = confidences_ ? &*confidences_ : nullptr};
    // Only a case knows whether a model made its capture.
    fs::path folder = input_.input();
    if (folder.filename() == sim::case_file::capture) folder = folder.parent_path() / ".";
    std::error_code ignored;
    if (fs::exists(folder / sim::case_file::info, ignored)) {
      const sim::CaseInfo info = sim::CaseInfo::load(folder);
      text.title = info.name;
      text.source = info.source;
    }
    return text;
  }

  void write(replay::Profiles& profiles, replay::Replay& replay, OutputFile& output) {
    replay::Locations& locations = replay.locations();
    std::erase_if(profiles.events,
                  [](const replay::Profile& profile) { return profile.total.samples == 0; });
    if (export_ == nullptr) {
      for (const replay::Profile& profile : profiles.events) {
        if (&profile != profiles.events.data()) output.write("\n");
        replay::write_stack_report(profile, profiles.tasks, locations, options_, output);
      }
      return;
    }
    if (profiles.events.size() > 1) {
      warn({fmt::format("the capture has {} events; exporting '{}'. Choose another with --event",
                        profiles.events.size(), profiles.events[0].event_name)});
    }
    profiles.events.resize(1);
    if (export_->needs_addresses) options_.naming.key = replay::FrameKey::address;
    const replay::CallTree tree(profiles.events[0], profiles.tasks, locations, options_.naming);
    export_->write({.tree = tree,
                    .tasks = profiles.tasks,
                    .counts_samples = options_.value == replay::ReportOptions::Value::count,
                    .page_text = [&] { return page_text(replay); }},
                   output);
  }

  InputFlags input_;
  FilterFlags filter_;
  std::string output_ = "-";
  /// Null for text.
  const replay::ExportFormat* export_ = nullptr;
  std::optional<replay::FlameConfidences> confidences_;
  replay::ReportOptions options_;
  /// Its keys depend on the view.
  std::string sort_;
  bool shows_branch_view_ = false;
  bool stdio_ = false;
};

}  // namespace

Action declare_report(Arguments& arguments) { return declare_command<ReportCommand>(arguments); }

}  // namespace lbrsim::cli

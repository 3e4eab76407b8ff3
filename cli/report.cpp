#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/filter_flags.hpp"
#include "cli/common/input_flags.hpp"
#include "cli/common/memory.hpp"
#include "cli/common/report_flags.hpp"
#include "perfdata/read/header_text.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/capture/unshown_data.hpp"
#include "replay/export/export_table.hpp"
#include "replay/export/flame_confidences.hpp"
#include "replay/report/background_profiler.hpp"
#include "replay/report/branch_report.hpp"
#include "replay/report/branch_view.hpp"
#include "replay/report/stack_report.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::cli {
namespace {

/// A stitcher that looks ahead lets go of its samples while the trees grow.
constexpr std::uint64_t samples_between_returns = 1U << 15U;

class ReportCommand {
 public:
  void declare(Arguments& arguments) {
    input_.declare(arguments);
    filter_.declare(arguments, "Only this event; an export takes the first otherwise", "-d,--dsos");
    filter_.declare_symbol_tests(arguments);
    arguments.choice("--percentage", "kind of percentage", {"relative", "absolute"},
                     "Whether shares are of the samples that filters keep, or of all",
                     [this](std::size_t kind) { is_absolute_ = kind == 1; });
    arguments.text("-o,--output", "FILE", output_, "Write here instead of to standard output");
    declare_format(arguments);
    header_.declare(arguments);
    view_.declare(arguments);
  }

  ExitCode run() {
    view_.complete(export_ != nullptr);
    header_.check(export_ == nullptr);
    input_.check_not_input(output_);
    if (header_.print_alone(input_.input(), output_)) return ExitCode::success;
    if (export_ != nullptr && export_->is_binary && output_ == "-" &&
        ::isatty(STDOUT_FILENO) != 0) {
      throw InputError(fmt::format("{}'s format is binary; name a file with -o", export_->name));
    }
    const bool shows_branches = view_.shows_branch_view() || view_.options().branch_history;
    if (view_.shows_branch_view()) branch_keys_ = replay::parse_branch_keys(view_.keys());
    const replay::ResolverOptions options = input_.resolver_options();
    if (!view_.is_quiet()) progress_.emplace("reading");
    auto owner = std::make_unique<replay::Replay>(open(options), options,
                                                  progress_ ? progress_->callback() : Progress());
    replay::Replay& replay = *owner;
    filter_.apply_to(replay);
    const perfdata::Reader& reader = replay.reader();
    replay::require_samples(reader.metadata(), reader.name());
    if (shows_branches) replay::require_plain_branches(reader.metadata(), reader.name());
    OutputFile output(output_);
    if (header_.comes_first) output.write(header_text(reader));
    if (view_.shows_branch_view()) {
      write_branch_view(replay, output);
    } else if (shows_branches) {
      write_branch_history(replay, output);
    } else {
      write_stacks(replay, output);
    }
    output.commit();
    if (!view_.is_quiet()) tell_warnings(replay);
    keep_until_exit(std::move(owner));
    return ExitCode::success;
  }

 private:
  perfdata::Reader open(const replay::ResolverOptions& options) {
    perfdata::Reader reader = filter_.open(input_.input(), options);
    filter_.fit_to(reader);
    return reader;
  }

  /// Whether a sample that the filters leave out is still part of the 100%.
  bool is_in_total(const replay::ResolvedSample& sample, replay::Replay& replay) const {
    if (export_ != nullptr || is_absolute_ == false) return false;
    if (is_absolute_ == true || replay.resolver().options().imitate_perf)
      return replay.filter.covers(*sample.sample);
    return replay.filter.keeps(sample);
  }

  /// Gives each sample to the `add` or the `add_to_total` of a view, or to neither.
  template <typename View>
  void read_into(View& view, replay::Replay& replay) {
    replay.on_dropped_sample = [&](const replay::ResolvedSample& sample) {
      has_dropped_samples_ = true;
      if (is_in_total(sample, replay)) view.add_to_total(sample);
    };
    const bool looks_ahead = replay.resolver().options().looks_ahead();
    std::uint64_t count = 0;
    while (const replay::ResolvedSample* sample = replay.next()) {
      if (looks_ahead && ++count % samples_between_returns == 0) return_freed_memory();
      view.add(*sample);
      if (confidences_) confidences_->add(*sample);
      has_samples_ = true;
    }
    replay.on_dropped_sample = {};
    progress_.reset();
  }

  void write_branch_view(replay::Replay& replay, OutputFile& output) {
    replay::BranchView view(replay.resolver(), branch_keys_);
    read_into(view, replay);
    view.write(view_.options(), output);
    if (has_samples_) warnings_ = view.warnings();
  }

  void write_branch_history(replay::Replay& replay, OutputFile& output) {
    replay::BranchReport report(replay.resolver(), view_.options());
    read_into(report, replay);
    report.write(output);
    warnings_ = report.warnings();
  }

  void write_stacks(replay::Replay& replay, OutputFile& output) {
    const replay::ReportOptions& options = view_.options();
    replay::Profiles profiles(
        export_ == nullptr ? options.sorts_by(replay::SortKey::pid) : export_->separates_threads,
        export_ == nullptr && options.sorts_by(replay::SortKey::cpu));
    replay::BackgroundProfiler profiler(profiles);
    if (export_ != nullptr && export_->shows_confidence)
      confidences_.emplace(replay.locations(), options.naming);
    read_into(profiler, replay);
    profiler.finish();
    if (export_ != nullptr) {
      write_export(profiles, replay, output);
      return;
    }
    std::vector<replay::EventTable> tables;
    for (std::uint32_t event = 0; event < profiles.events.size(); ++event) {
      const replay::Profile& profile = profiles.events[event];
      if (profile.total.samples == 0) continue;
      tables.push_back(stack_table(profile, profiles.tasks, replay.locations(), options));
      tables.back().event = event;
    }
    write_tables(std::move(tables), replay.reader().metadata(), options, output);
  }

  void tell_warnings(replay::Replay& replay) const {
    const perfdata::Reader& reader = replay.reader();
    warn(view_.warnings());
    warn(replay::unshown_data_warnings(reader.metadata()));
    if (reader.statistics().trace_bytes > 0) warn({replay::unshown_trace_warning});
    warn(replay.warnings());
    warn(warnings_);
    const bool shows_cpus = view_.options().sorts_by(replay::SortKey::cpu) ||
                            std::ranges::count(branch_keys_, replay::BranchKey::cpu) > 0;
    if (shows_cpus && !reader.metadata().has_field(PERF_SAMPLE_CPU))
      warn({reader.name() + ": has no CPUs to sort by; record it with --sample-cpu"});
    if (has_samples_) return;
    warn({reader.name() + ": no samples to report" +
          (has_dropped_samples_ ? "; the filters keep none" : "")});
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
                               .has_marks = view_.options().naming.marks,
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

  void write_export(replay::Profiles& profiles, replay::Replay& replay, OutputFile& output) {
    // Anchors sample the same time again, so they are exported only if nothing else is left.
    const perfdata::Metadata& metadata = replay.reader().metadata();
    std::vector<replay::Profile> others;
    for (std::size_t event = 0; event < profiles.events.size(); ++event) {
      const bool has_samples = profiles.events[event].total.samples != 0;
      if (has_samples && !replay::is_anchor(metadata.events[event], metadata))
        others.push_back(std::move(profiles.events[event]));
    }
    if (!others.empty()) profiles.events = std::move(others);
    std::erase_if(profiles.events,
                  [](const replay::Profile& profile) { return profile.total.samples == 0; });
    if (profiles.events.size() > 1) {
      warnings_.push_back(
          fmt::format("the capture has {} events; exporting '{}'. Choose another with --event",
                      profiles.events.size(), profiles.events[0].event_name));
    }
    profiles.events.resize(1);
    replay::NamingOptions naming = view_.options().naming;
    if (export_->needs_addresses) naming.key = replay::FrameKey::address;
    const replay::CallTree tree(std::move(profiles.events[0]), profiles.tasks, replay.locations(),
                                naming);
    export_->write({.tree = tree,
                    .tasks = profiles.tasks,
                    .counts_samples = view_.options().value == replay::ReportOptions::Value::count,
                    .page_text = [&] { return page_text(replay); }},
                   output);
  }

  InputFlags input_;
  FilterFlags filter_;
  HeaderFlags header_;
  ReportFlags view_;
  std::string output_ = "-";
  /// Null for text.
  const replay::ExportFormat* export_ = nullptr;
  /// Absent unless --percentage is given.
  std::optional<bool> is_absolute_;
  std::vector<replay::BranchKey> branch_keys_;

  std::optional<replay::FlameConfidences> confidences_;
  std::optional<ProgressLine> progress_;
  bool has_samples_ = false;
  bool has_dropped_samples_ = false;
  /// The view's own.
  std::vector<std::string> warnings_;
};

}  // namespace

Action declare_report(Arguments& arguments) { return declare_command<ReportCommand>(arguments); }

}  // namespace lbrsim::cli

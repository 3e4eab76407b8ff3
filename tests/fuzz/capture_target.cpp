#include <array>
#include <stdexcept>

#include "base/errors.hpp"
#include "perfdata/read/header_text.hpp"
#include "replay/capture/diagnosis.hpp"
#include "replay/export/exports.hpp"
#include "replay/export/inject.hpp"
#include "replay/report/branch_report.hpp"
#include "replay/report/branch_view.hpp"
#include "replay/report/stack_report.hpp"
#include "replay/script/jsonl_writer.hpp"
#include "replay/script/text_writer.hpp"
#include "replay/script/trace_writer.hpp"
#include "replay/trace/trace_input.hpp"
#include "tests/fuzz/targets.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::test {
namespace {

/// As many as the capture allows.
replay::FieldSet fields_for(const perfdata::Metadata& metadata) {
  std::string list = "+pid,+srcline";
  for (const perfdata::Event& event : metadata.events) {
    if (event.samples(PERF_SAMPLE_ADDR)) list += ",+addr";
    if (event.samples(PERF_SAMPLE_WEIGHT_TYPE)) list += ",+weight";
    if (event.samples(PERF_SAMPLE_BRANCH_STACK)) list += ",+brstack,+brstacksym";
  }
  return replay::FieldSet::parse(list);
}

void print_samples(replay::Replay& replay, const FuzzFolders& /*folders*/) {
  replay::TextWriter text(replay.resolver(), {.fields = fields_for(replay.reader().metadata()),
                                              .inline_frames = true,
                                              .mmap_events = true,
                                              .task_events = true});
  replay.on_other_record = [&](const perfdata::Record& record) {
    text.format(record, replay.reader().stored_bytes());
  };
  replay::JsonLinesWriter json(replay.locations());
  while (const replay::ResolvedSample* sample = replay.next()) {
    text.format(*sample);
    json.format(*sample);
  }
}

void report_stacks(replay::Replay& replay, const FuzzFolders& /*folders*/) {
  replay::Profiles profiles(true);
  while (const replay::ResolvedSample* sample = replay.next()) profiles.add(*sample);
  const replay::ReportOptions options;
  OutputFile nowhere("/dev/null");
  for (const replay::Profile& profile : profiles.events) {
    if (profile.total.samples == 0) continue;
    replay::write_stack_report(profile, profiles.tasks, replay.locations(), options, nowhere);
    const replay::CallTree tree(profile, profiles.tasks, replay.locations(), options.naming);
    replay::write_folded(tree, false, nowhere);
    replay::write_pprof(tree, nowhere);
    replay::write_speedscope(tree, profiles.tasks, nowhere);
  }
}

void report_branches(replay::Replay& replay, const FuzzFolders& /*folders*/) {
  const replay::ReportOptions options{.branch_history = true};
  replay::BranchReport report(replay.resolver(), options);
  replay::BranchView view(replay.resolver(), {});
  while (const replay::ResolvedSample* sample = replay.next()) {
    report.add(*sample);
    view.add(*sample);
  }
  OutputFile nowhere("/dev/null");
  report.write(nowhere);
  view.write({.table = {.groups_events = true}}, nowhere);
  nowhere.write(header_text(replay.reader()));
  report.warnings();
}

void inject_and_read_back(replay::Replay& replay, const FuzzFolders& folders) {
  replay::inject_callchains(replay, folders.scratch / "injected");
  try {
    perfdata::Reader reader{perfdata::Source(folders.scratch / "injected")};
    while (reader.next() != nullptr) {
    }
  } catch (const InputError& error) {
    throw std::logic_error(std::string("inject wrote what we cannot read: ") + error.what());
  }
}

void diagnose(replay::Replay& replay, const FuzzFolders& /*folders*/) {
  replay::diagnose_capture(replay).text();
}

}  // namespace

void print_trace(const std::string& path, const replay::ResolverOptions& options,
                 std::string_view itrace) {
  replay::TraceInput trace(path, options);
  replay::TraceWriter writer({replay::ItraceOptions::parse(itrace),
                              replay::FieldSet::parse("+flags,+callindent,+addr"),
                              options.imitate_perf, trace.event_name_width(), trace.is_text()});
  trace.run([&](const replay::TraceEvent& event) { writer.format(event); });
  trace.warnings();
}

/// An input is one byte and then a capture. From its lowest bit, the byte has two bits for the
/// stitcher, one for --compat, one for --past-only, and four for the command.
FuzzTarget capture_target(const FuzzFolders& folders) {
  return [&folders](Bytes input) {
    constexpr std::array commands{print_samples, report_stacks, report_branches,
                                  inject_and_read_back, diagnose};
    constexpr std::array trace_views{"creg4", "i50ig"};
    if (input.empty()) return;
    const auto choice = std::to_integer<std::size_t>(input.front());
    // The capture names files to open, so it gets a root of its own.
    const replay::ResolverOptions options{
        .stitcher = std::string(replay::stitcher_names()[choice & 3U]),
        .past_only = (choice & 8U) != 0,
        .imitate_perf = (choice & 4U) != 0,
        .search = {.capture_folder = folders.seeds, .symfs = folders.seeds}};
    const std::string path = folders.store(input.subspan(1));
    const std::size_t command = (choice >> 4U) % (commands.size() + trace_views.size());
    if (command >= commands.size()) {
      print_trace(path, options, trace_views.at(command - commands.size()));
      return;
    }
    replay::Replay replay(perfdata::Source(path), validators::with_gaps(options));
    commands.at(command)(replay, folders);
    replay.warnings();
  };
}

}  // namespace lbrsim::test

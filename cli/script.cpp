#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/filter_flags.hpp"
#include "cli/common/input_flags.hpp"
#include "perfdata/format/trace.hpp"
#include "perfdata/read/header_text.hpp"
#include "replay/capture/unshown_data.hpp"
#include "replay/script/jsonl_writer.hpp"
#include "replay/script/text_writer.hpp"
#include "replay/script/trace_writer.hpp"
#include "replay/trace/trace_input.hpp"

namespace lbrsim::cli {
namespace {

class ScriptCommand {
 public:
  void declare(Arguments& arguments) {
    input_.declare(arguments);
    filter_.declare(arguments, "Only this event", "--dsos");
    header_.declare(arguments);
    arguments.text("-o,--output", "FILE", output_, "Write here instead of to standard output");
    arguments.choice("--format", "format", {"text", "jsonl"},
                     "perf's text (default), or JSON Lines",
                     [this](std::size_t format) { is_json_ = format == 1; });
    arguments.list("-F,--fields", "FIELD,...", words_of(replay::field_names),
                   "The columns; or with + and - before each, changes to the usual ones",
                   [this](const std::string& list) { take_fields(list); });
    arguments.option(
        "--itrace", "[LETTERS]",
        "Decode a BTS or Intel PT trace, or read perf's text of one. Show b branches, c calls, "
        "r returns, e errors, g[N] callchains, iNi every Nth instruction",
        [this](const std::string& letters) { itrace_ = replay::ItraceOptions::parse(letters); });
    arguments.flag("--ns", text_.nanoseconds, "Show times to the nanosecond");
    declare_origin(arguments, "--reltime", replay::TimeOrigin::first_line,
                   "Show times since the first line");
    declare_origin(arguments, "--deltatime", replay::TimeOrigin::previous_line,
                   "Show times since the line before");
    arguments.flag("--inline,--no-inline", text_.inline_frames, "Show inlined calls as frames");
    arguments.flag("-G,--hide-call-graph", text_.hide_stacks, "Show only the sampled instruction");
    arguments.flag("--show-mmap-events", text_.mmap_events, "Also print each mapping");
    arguments.flag("--show-task-events", text_.task_events,
                   "Also print each fork, exec, rename and exit");
    arguments.flag("--no-itrace", decodes_trace_, "Print only the samples, even of a branch trace");
  }

  ExitCode run() {
    header_.check(!is_json_);
    if (is_json_ && text_.time_origin != replay::TimeOrigin::clock)
      throw InputError("JSON Lines has the clock's own times; leave out --reltime and --deltatime");
    if (is_json_ && shows_other_records())
      throw InputError("mappings and tasks are printed only as text; leave out --format jsonl");
    if (itrace_ && !decodes_trace_) throw InputError("give either --itrace or --no-itrace");
    input_.check_not_input(output_);
    if (header_.print_alone(input_.input(), output_)) return ExitCode::success;
    OutputFile output(output_);
    std::vector<std::string> warnings;
    try {
      warnings = print_input(output);
    } catch (const InputError&) {
      // A stream keeps the samples before the damage. A file appears whole or not at all.
      output.flush();
      throw;
    }
    output.commit();
    if (is_json_ && !text_.fields.is_default())
      warnings.emplace_back("-F is ignored: JSON Lines always has the same keys");
    warn(warnings);
    return ExitCode::success;
  }

 private:
  /// As in perf, changes add to an earlier -F, and a plain list replaces it.
  void take_fields(const std::string& list) {
    const bool is_change = list.starts_with('+') || list.starts_with('-');
    fields_ = is_change && !fields_.empty() ? fields_ + "," + list : list;
    text_.fields = replay::FieldSet::parse(fields_);
  }

  void declare_origin(Arguments& arguments, const std::string& name, replay::TimeOrigin origin,
                      const std::string& help) {
    arguments.option(name, "", help, [this, origin](const std::string& /*name*/) {
      const replay::TimeOrigin before = std::exchange(text_.time_origin, origin);
      if (before != replay::TimeOrigin::clock && before != origin)
        throw InputError("give either --reltime or --deltatime");
    });
  }

  bool shows_other_records() const { return text_.mmap_events || text_.task_events; }

  /// Returns the warnings. The input may be a pipe, so it is opened once.
  std::vector<std::string> print_input(OutputFile& output) {
    replay::ResolverOptions options = input_.resolver_options();
    options.shows_only_calls = is_json_;
    // Text has no header.
    if (itrace_ && !header_.comes_first)
      return print_trace(replay::TraceInput(input_.input(), options), *itrace_, output);
    perfdata::Reader reader = filter_.open(input_.input(), options);
    if (header_.comes_first) output.write(header_text(reader));
    if (itrace_) return print_trace({std::move(reader), options}, *itrace_, output);
    if (decodes_trace_ && perfdata::has_only_trace(reader.metadata()))
      return print_trace({std::move(reader), options}, replay::ItraceOptions::parse("ce"), output);
    filter_.fit_to(reader);
    return print_samples({std::move(reader), options}, output);
  }

  std::vector<std::string> print_samples(replay::Replay replay, OutputFile& output) const {
    filter_.apply_to(replay);
    replay::TextWriter text(replay.resolver(), text_);
    replay::JsonLinesWriter json(replay.locations());
    if (shows_other_records()) {
      replay.on_other_record = [&](const perfdata::Record& record) {
        output.write(text.format(record, replay.reader().stored_bytes()));
      };
    }
    while (const replay::ResolvedSample* sample = replay.next()) {
      output.write(is_json_ ? json.format(*sample) : text.format(*sample));
    }
    std::vector<std::string> warnings = replay::unshown_data_warnings(replay.reader().metadata());
    if (decodes_trace_ && replay.reader().statistics().trace_bytes > 0)
      warnings.emplace_back(replay::unshown_trace_warning);
    std::ranges::move(replay.warnings(), std::back_inserter(warnings));
    return warnings;
  }

  std::vector<std::string> print_trace(replay::TraceInput trace,
                                       const replay::ItraceOptions& itrace,
                                       OutputFile& output) const {
    const replay::ResolverOptions options = input_.resolver_options();
    if (is_json_)
      throw InputError("a trace is printed only as text; 'lbrsim trace -i' turns it into samples");
    if (options.stitcher_traits().adds_frames)
      throw InputError("a trace needs no stitching: it has every call");
    if (shows_other_records())
      throw InputError("mappings and tasks are not printed amid a trace; add --no-itrace");
    if (filter_.names_event())
      throw InputError("--event is for samples; --itrace says what a trace shows");
    replay::TraceWriter writer({.itrace = itrace,
                                .fields = text_.fields,
                                .imitate_perf = options.imitate_perf,
                                .event_name_width = trace.event_name_width(),
                                .is_from_text = trace.is_text(),
                                .nanoseconds = text_.nanoseconds,
                                .time_origin = text_.time_origin,
                                .keeps = filter_.trace_test()});
    trace.run([&](const replay::TraceEvent& event) {
      if (filter_.threads().keeps_thread(event.thread->pid, event.thread->tid,
                                         event.thread->name) ||
          event.thread->name.empty())
        output.write(writer.format(event));
    });
    return trace.warnings();
  }

  InputFlags input_;
  FilterFlags filter_;
  HeaderFlags header_;
  std::string output_ = "-";
  std::string fields_;
  bool is_json_ = false;
  bool decodes_trace_ = true;
  replay::TextOptions text_;
  std::optional<replay::ItraceOptions> itrace_;
};

}  // namespace

Action declare_script(Arguments& arguments) { return declare_command<ScriptCommand>(arguments); }

}  // namespace lbrsim::cli

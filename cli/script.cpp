
#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_flags.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/format/trace.hpp"
#include "replay/capture/replay.hpp"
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
    filter_.declare(arguments, "Only this event");
    arguments.text("-o,--output", "FILE", output_, "Write here instead of to standard output");
    arguments.choice("--format", "format", {"text", "jsonl"},
                     "perf's text (default), or JSON Lines",
                     [this](std::size_t format) { is_json_ = format == 1; });
    arguments.list(
        "-F,--fields", "FIELD,...", words_of(replay::field_names),
        "The columns; or with + and - before each, changes to the usual ones",
        [this](const std::string& list) { text_.fields = replay::FieldSet::parse(list); });
    arguments.option(
        "--itrace", "[LETTERS]",
        "Decode a BTS or Intel PT trace, or read perf's text of one. Show b branches, c calls, "
        "r returns, e errors, g[N] callchains, iNi every Nth instruction",
        [this](const std::string& letters) { itrace_ = replay::ItraceOptions::parse(letters); });
    arguments.flag("--ns", text_.nanoseconds, "Show times to the nanosecond");
    arguments.flag("--inline,--no-inline", text_.inline_frames, "Show inlined calls as frames");
    arguments.flag("-G,--hide-call-graph", text_.hide_stacks, "Show only the sampled instruction");
    arguments.flag("--show-mmap-events", text_.mmap_events, "Also print each mapping");
    arguments.flag("--show-task-events", text_.task_events,
                   "Also print each fork, exec, rename and exit");
    arguments.flag("--no-itrace", decodes_trace_, "Print only the samples, even of a branch trace");
  }

  ExitCode run() const {
    if (is_json_ && shows_other_records())
      throw InputError("mappings and tasks are printed only as text; leave out --format jsonl");
    if (itrace_ && !decodes_trace_) throw InputError("give either --itrace or --no-itrace");
    input_.check_not_input(output_);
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
    warn(warnings);
    return ExitCode::success;
  }

 private:
  bool shows_other_records() const { return text_.mmap_events || text_.task_events; }

  /// Returns the warnings. The input may be a pipe, so it is opened once.
  std::vector<std::string> print_input(OutputFile& output) const {
    const replay::ResolverOptions options = input_.resolver_options();
    if (itrace_) return print_trace(replay::TraceInput(input_.input(), options), *itrace_, output);
    perfdata::Reader reader = replay::open_capture(perfdata::Source(input_.input()), options);
    if (decodes_trace_ && perfdata::has_only_trace(reader.metadata()))
      return print_trace({std::move(reader), options}, replay::ItraceOptions::parse("ce"), output);
    return print_samples({std::move(reader), options}, output);
  }

  std::vector<std::string> print_samples(replay::Replay replay, OutputFile& output) const {
    replay.filter = filter_.for_capture(replay.reader().metadata());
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
    return replay.warnings();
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
    replay::TraceWriter writer({itrace, text_.fields, options.imitate_perf,
                                trace.event_name_width(), trace.is_text(), text_.nanoseconds});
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
  std::string output_ = "-";
  bool is_json_ = false;
  bool decodes_trace_ = true;
  replay::TextOptions text_;
  std::optional<replay::ItraceOptions> itrace_;
};

}  // namespace

Action declare_script(Arguments& arguments) { return declare_command<ScriptCommand>(arguments); }

}  // namespace lbrsim::cli

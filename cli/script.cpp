#include <array>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/format/trace.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/output_file.hpp"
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
    declare_filter_flags(arguments, filter_);
    arguments.text("-o,--output", "FILE", output_, "Write here instead of to standard output");
    arguments.option("--format", "text|jsonl", "perf's text (default), or JSON Lines",
                     [this](const std::string& name) {
                       static constexpr std::array<std::string_view, 2> formats{"text", "jsonl"};
                       is_json_ = choose("format", name, formats) == 1;
                     });
    arguments.option(
        "-F,--fields", "FIELD,...",
        "comm, pid, tid, cpu, time, period, event, addr, weight, ip, sym, symoff, dso, srcline, "
        "brstack, brstacksym, flags, callindent; +FIELD and -FIELD change the default",
        [this](const std::string& list) { text_.fields = replay::FieldSet::parse(list); });
    arguments.optional_value(
        "--itrace", "LETTERS",
        "Decode a BTS or Intel PT trace, or read perf's text of one. Show b branches, c calls, r "
        "returns, "
        "e errors, g[N] callchains, iNi every Nth instruction",
        [this](const std::string& letters) { itrace_ = replay::ItraceOptions::parse(letters); });
    arguments.flag("--ns", text_.nanoseconds, "Show times to the nanosecond");
    arguments.flag("--inline,!--no-inline", text_.inline_frames, "Show inlined calls as frames");
    arguments.flag("-G,--hide-call-graph", text_.hide_stacks, "Show only the sampled instruction");
  }

  ExitCode run() const {
    input_.check_not_input(output_);
    OutputFile output(output_);
    std::vector<std::string> warnings;
    try {
      warnings = itrace_ ? print_trace(*itrace_, output) : print_samples(output);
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
  std::vector<std::string> print_samples(OutputFile& output) const {
    replay::Replay replay(perfdata::Source(input_.input()), input_.resolver_options());
    if (perfdata::has_only_trace(replay.reader().metadata()) && input_.input() != "-") {
      return print_trace(replay::ItraceOptions::parse("ce"), output);
    }
    replay.filter = filter_;
    replay::TextWriter text(replay.resolver(), text_);
    replay::JsonLinesWriter json(replay.locations());
    while (const replay::ResolvedSample* sample = replay.next()) {
      output.write(is_json_ ? json.format(*sample) : text.format(*sample));
    }
    return replay.warnings();
  }

  std::vector<std::string> print_trace(const replay::ItraceOptions& itrace,
                                       OutputFile& output) const {
    const replay::ResolverOptions options = input_.resolver_options();
    if (is_json_)
      throw InputError("a trace is printed only as text; 'lbrsim trace -i' turns it into samples");
    if (options.stitcher != "none")
      throw InputError("a trace needs no stitching: it has every call");
    replay::TraceInput trace(input_.input(), options);
    replay::TraceWriter writer(
        {itrace, text_.fields, options.imitate_perf, trace.event_name_width(), trace.is_text()});
    trace.run([&](const replay::TraceEvent& event) {
      if (filter_.keeps_thread(event.thread->pid, event.thread->tid, event.thread->name) ||
          event.thread->name.empty())
        output.write(writer.format(event));
    });
    return trace.warnings();
  }

  InputFlags input_;
  replay::SampleFilter filter_;
  std::string output_ = "-";
  bool is_json_ = false;
  replay::TextOptions text_;
  std::optional<replay::ItraceOptions> itrace_;
};

}  // namespace

Action declare_script(Arguments& arguments) { return declare_command<ScriptCommand>(arguments); }

}  // namespace lbrsim::cli

#include <array>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/output_file.hpp"
#include "replay/capture/replay.hpp"
#include "replay/script/jsonl_writer.hpp"
#include "replay/script/text_writer.hpp"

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
        "brstack, brstacksym; +FIELD and -FIELD change the default",
        [this](const std::string& list) { text_.fields = replay::FieldSet::parse(list); });
    arguments.flag("--ns", text_.nanoseconds, "Show times to the nanosecond");
    arguments.flag("--inline,!--no-inline", text_.inline_frames, "Show inlined calls as frames");
    arguments.flag("-G,--hide-call-graph", text_.hide_stacks, "Show only the sampled instruction");
  }

  ExitCode run() const {
    input_.check_not_input(output_);
    replay::Replay replay(perfdata::Source(input_.input()), input_.resolver_options());
    replay.filter = filter_;
    OutputFile output(output_);
    replay::TextWriter text(replay.resolver(), text_);
    replay::JsonLinesWriter json(replay.locations());
    try {
      while (const replay::ResolvedSample* sample = replay.next()) {
        output.write(is_json_ ? json.format(*sample) : text.format(*sample));
      }
    } catch (const InputError&) {
      // A stream keeps the samples before the damage. A file appears whole or not at all.
      output.flush();
      throw;
    }
    output.commit();
    warn(replay.warnings());
    return ExitCode::success;
  }

 private:
  InputFlags input_;
  replay::SampleFilter filter_;
  std::string output_ = "-";
  bool is_json_ = false;
  replay::TextOptions text_;
};

}  // namespace

Action declare_script(Arguments& arguments) { return declare_command<ScriptCommand>(arguments); }

}  // namespace lbrsim::cli

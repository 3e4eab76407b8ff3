#include <fmt/core.h>

#include <limits>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/branch_flags.hpp"
#include "cli/common/case_folder.hpp"
#include "cli/common/console.hpp"
#include "cli/common/sampling_flags.hpp"
#include "cli/common/scoring.hpp"
#include "validators/hardware/record_case.hpp"

namespace lbrsim::cli {
namespace {

class RecordCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.command(settings_.command, "The program and its arguments, after --");
    arguments.text("-o,--output", "DIR", output_, "Keep the case here");
    arguments.count("-p,--pid", process_, 1, std::numeric_limits<pid_t>::max(),
                    "Record this process until it ends, CMD ends or Ctrl-C");
    arguments.flag("-g", any_call_graph_,
                   "As in perf: --call-graph fp, unless that flag says otherwise");
    arguments.list(
        "--call-graph", "lbr|fp|dwarf[,BYTES]", words_of(sim::call_graph_names),
        "LBR call stacks (the default); or frame pointers or stack copies, without an LBR",
        [this](const std::string& text) {
          call_graph_ =
              static_cast<CallGraph>(choose_call_graph(text, sim::call_graph_names, copy_bytes_));
        });
    arguments.option(
        "-e,--event", "NAME", "Sample this event, such as instructions or page-faults",
        [this](const std::string& name) { event_ = perfdata::NamedEvent::parse(name); });
    declare_branch_filter(arguments, branch_filter_);
    arguments.flag("--truth", with_truth_,
                   "Copy the stack with each sample, and unwind it into the truth");
    arguments.flag("--precise", recording_.precise, "Ask for PEBS, as perf's default event does");
    recording_.declare_anchors(arguments);
    machine_.declare(arguments,
                     "Cycles between samples instead; nanoseconds where no LBR is recorded",
                     "Samples a second (default: 4,000; 1,000 with --truth)");
    scoring_.declare(arguments);
  }

  ExitCode run() {
    scoring_.check();
    complete_settings();
    scoring_.check_before_recording(settings_.request.branches ==
                                    perfdata::EventRequest::Branches::call_stack);
    defer_interrupts();
    const CaseFolder folder(output_);
    report(record(folder.path()));
    const validators::Case scored(folder.path());
    return scoring_.conclude(scored, scoring_.score(scored));
  }

 private:
  using CallGraph = sim::CallGraph;

  void complete_settings() {
    constexpr std::uint64_t frequency_with_truth = 1000;
    perfdata::EventRequest& request = settings_.request;
    if (any_call_graph_ && !call_graph_) call_graph_ = CallGraph::frame_pointers;
    if (branch_filter_) machine_.plain_branches = true;
    if (event_ && event_->precise) recording_.precise = true;
    request =
        machine_.request(call_graph_ ? call_graph_ == CallGraph::lbr : !machine_.plain_branches);
    request.callchain = call_graph_ || !machine_.plain_branches;
    if (recording_.precise && with_truth_) {
      throw InputError(
          "a precise sample has no truth: its stack is copied at the interrupt, after calls and "
          "returns that it does not show. Leave out --precise or --truth");
    }
    request.event = event_;
    request.branch_filter = user_branch_bits(branch_filter_);
    request.stack_copy = with_truth_ || call_graph_ == CallGraph::dwarf;
    if (call_graph_ == CallGraph::dwarf) {
      if (with_truth_ && copy_bytes_ == sim::Sampling::max_copy_bytes)
        throw InputError("the truth needs longer copies than the stitchers get; lower the size");
      request.copy_bytes = with_truth_ ? sim::Sampling::max_copy_bytes : copy_bytes_;
    }
    request.precise = recording_.precise;
    request.anchor_every = recording_.anchor_every.value_or(0);
    request.anchor_bytes = recording_.anchor_bytes;
    if (with_truth_) request.frequency = machine_.frequency.value_or(frequency_with_truth);
    if (process_) settings_.process = static_cast<pid_t>(*process_);
    settings_.buffer_bytes = machine_.buffer_bytes;
    // Standard output is then the JSON's alone.
    if (scoring_.prints_json()) settings_.output_descriptor = STDERR_FILENO;
  }

  perfdata::RecordSummary record(const std::string& folder) const {
    try {
      return validators::record_case(settings_, folder, ProgressLine("unwinding").callback(),
                                     call_graph_ == CallGraph::dwarf ? copy_bytes_ : 0);
    } catch (const UnavailableError& error) {
      throw UnavailableError(fmt::format(
          "{}\n  'lbrsim trace -- CMD' runs a program with a modelled LBR on any machine, and "
          "'lbrsim doctor' says what this one can record",
          error.what()));
    }
  }

  void report(perfdata::RecordSummary summary) const {
    if (summary.command_end && summary.command_end->status != 0 && summary.stop_signal == 0)
      summary.warnings.push_back(settings_.command.front() + " " + summary.command_end->text());
    if (summary.samples == 0) summary.warnings.emplace_back("no sample was taken; try a higher -F");
    warn(summary.warnings);
    if (with_truth_) return;
    tell(fmt::format("nothing is scored {}{}",
                     recording_.precise ? "with --precise" : "without --truth",
                     output_.empty() ? ", and nothing is kept without -o DIR" : ""));
  }

  perfdata::RecordSettings settings_;
  std::string output_;
  std::optional<CallGraph> call_graph_;
  std::uint32_t copy_bytes_ = sim::Sampling{}.copy_bytes;
  bool any_call_graph_ = false;
  std::optional<perfdata::NamedEvent> event_;
  std::optional<sim::BranchFilter> branch_filter_;
  bool with_truth_ = false;
  std::optional<std::uint64_t> process_;
  MachineFlags machine_;
  RecordingFlags recording_;
  Scoring scoring_;
};

}  // namespace

Action declare_record(Arguments& arguments) { return declare_command<RecordCommand>(arguments); }

}  // namespace lbrsim::cli

#include "cli/top/source_flags.hpp"

#include <fmt/core.h>

#include <limits>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "cli/common/branch_flags.hpp"
#include "sim/scenario/scenario.hpp"
#include "validators/live/scenario_source.hpp"

namespace lbrsim::cli {
namespace {

void refuse_if(bool is_wrong, const char* message) {
  if (is_wrong) throw InputError(message);
}

}  // namespace

void SourceFlags::declare(Arguments& arguments) {
  declare_sources(arguments);
  declare_sampling(arguments);
}

void SourceFlags::declare_sources(Arguments& arguments) {
  arguments.command(machine_.command, "A program to run and sample, after --");
  arguments.option("-p,--pid", "PID,...", "Sample these processes",
                   [this](const std::string& list) {
                     for (const std::string_view id : items_in(list)) {
                       machine_.processes.push_back(
                           static_cast<pid_t>(count_in(id, 1, std::numeric_limits<pid_t>::max())));
                     }
                   });
  arguments.flag("-a,--all-cpus", machine_.all_processes, "Sample every process (the default)");
  arguments.text("-i,--input", "FILE", input_,
                 "Play a capture or a case folder; - is standard input");
  arguments.text("--scenario", "SCENARIO", scenario_, "Run a scenario, and show the accuracy");
  scenario_flags_.declare(arguments);
}

void SourceFlags::declare_sampling(Arguments& arguments) {
  arguments.text("-e,--event", "NAME", event_,
                 "The event to sample, such as page-faults; or which of a capture's to show");
  arguments.flag("-g", any_call_graph_, "Sample call stacks; on this machine, by frame pointers");
  const Arguments::Words kinds{"none", "fp", "lbr", "branch", "dwarf"};
  arguments.list("--call-graph", "none|fp|lbr|branch|dwarf[,BYTES]", kinds,
                 "The stacks to show; branch is the history of -b, with its cycles and predictions",
                 [this, kinds](const std::string& text) {
                   call_graph_ =
                       static_cast<CallGraph>(choose_call_graph(text, kinds, copy_bytes_));
                 });
  sampling_.declare(
      arguments, "Cycles between samples; nanoseconds without the LBR; a scenario's instructions",
      "Samples a second (default: 4,000)");
  declare_branch_filter(arguments, branch_filter_);
}

bool SourceFlags::names_machine() const {
  return machine_.all_processes || !machine_.processes.empty() || !machine_.command.empty();
}

// A name with a slash picks one kind of core from the events of a hybrid CPU.
bool SourceFlags::is_event_to_sample() const {
  return input_.empty() && scenario_.empty() && !event_.empty() &&
         event_.find('/') == std::string::npos;
}

void SourceFlags::complete() {
  const bool is_file = is_capture();
  if (branch_filter_ || (is_file && call_graph_ == CallGraph::branch))
    sampling_.plain_branches = true;
  const bool is_scenario = !scenario_.empty();
  const bool plain_branches = sampling_.plain_branches;
  refuse_if((is_file && is_scenario) || ((is_file || is_scenario) && names_machine()) ||
                (machine_.all_processes && !machine_.processes.empty()),
            "give only one source: -p, -a, a program, -i or --scenario");
  sampling_.check_branches(call_graph_ == CallGraph::lbr);
  refuse_if(!plain_branches && call_graph_ == CallGraph::branch,
            "--call-graph branch must be used with -b");
  refuse_if(!is_scenario && scenario_flags_.is_given(),
            "--cpu, --seed, --samples and --set must be used with --scenario");
  refuse_if(is_file && (sampling_.frequency || sampling_.period || sampling_.buffer_bytes ||
                        sampling_.stack_pointer || sampling_.keep_flags || branch_filter_),
            "a capture is sampled already; leave out -F, -c, -j, -m, --keep-flags and --user-regs");
  refuse_if(is_scenario && sampling_.buffer_bytes, "a scenario has no buffers; leave out -m");
  refuse_if(
      !is_scenario && scenario_flags_.recording.is_given(),
      "--precise, --anchor-every, --ring-depth and --kernel-quirks must be used with --scenario");
}

std::unique_ptr<replay::LiveSource> SourceFlags::open(bool is_in_terminal) {
  if (!scenario_.empty()) return open_scenario(is_in_terminal);
  if (input_.empty()) return open_machine(is_in_terminal);
  refuse_if(input_ == "-" && ::isatty(STDIN_FILENO) != 0,
            "standard input is a terminal; pipe a capture in, or name a file");
  return replay::capture_source(input_, is_in_terminal);
}

std::unique_ptr<replay::LiveSource> SourceFlags::open_machine(bool is_in_terminal) {
  perfdata::EventRequest& request = machine_.request;
  request = sampling_.request(call_graph_ == CallGraph::lbr);
  request.callchain = call_graph_ ? *call_graph_ != CallGraph::none : any_call_graph_;
  request.stack_copy = call_graph_ == CallGraph::dwarf;
  if (request.stack_copy) request.copy_bytes = copy_bytes_;
  if (is_event_to_sample()) request.event = perfdata::NamedEvent::parse(event_);
  request.branch_filter = user_branch_bits(branch_filter_);
  if (!names_machine()) machine_.all_processes = true;
  machine_.buffer_bytes = sampling_.buffer_bytes;
  machine_.holds_output = is_in_terminal;
  try {
    return replay::machine_source(machine_);
  } catch (const UnavailableError& error) {
    throw UnavailableError(fmt::format(
        "{}\n  'lbrsim top --scenario FILE' shows a modelled LBR on any machine, and 'lbrsim "
        "doctor' says what this one can record",
        error.what()));
  }
}

std::unique_ptr<replay::LiveSource> SourceFlags::open_scenario(bool is_in_terminal) const {
  sim::Scenario scenario = scenario_flags_.load(scenario_);
  sim::Sampling& sampling = scenario.sampling;
  sampling_.apply_to(sampling);
  sampling.filter = branch_filter_.value_or(sampling.filter);
  ScenarioFlags flags = scenario_flags_;
  if (call_graph_ == CallGraph::lbr) {
    sampling.mode = sim::LbrMode::call_stack;
    flags.recording.call_graph = sim::CallGraph::lbr;
  }
  if (call_graph_ == CallGraph::fp) flags.recording.call_graph = sim::CallGraph::frame_pointers;
  if (call_graph_ == CallGraph::dwarf) {
    flags.recording.call_graph = sim::CallGraph::dwarf;
    flags.recording.copy_bytes = copy_bytes_;
  }
  flags.apply_to(scenario);
  flags.recording.warn_of_idle_flags(sampling_, sampling);
  // It runs for as long as the model's limits allow.
  const std::uint64_t per_sample = std::max<std::uint64_t>(sampling.period + sampling.skid.high, 1);
  scenario.samples = scenario_flags_.samples.value_or(
      std::clamp<std::uint64_t>(sim::limits::instructions / per_sample, 1, sim::limits::samples));
  return validators::scenario_source(
      scenario, sampling_.frequency.value_or(perfdata::EventRequest().frequency), is_in_terminal);
}

}  // namespace lbrsim::cli

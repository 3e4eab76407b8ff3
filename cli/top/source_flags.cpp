#include "cli/top/source_flags.hpp"

#include <fmt/core.h>

#include <array>
#include <limits>

#include "cli/common/scoring.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/numbers.hpp"
#include "perfdata/io/text.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::uint64_t largest_int = std::numeric_limits<std::int32_t>::max();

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
  arguments.option(
      "-p,--pid", "PID,...", "Sample these processes", [this](const std::string& list) {
        refuse_if(split_list(list).empty(), "the value is empty");
        for (const std::string_view id : split_list(list))
          machine_.processes.push_back(static_cast<pid_t>(count_in(id, 1, largest_int)));
      });
  arguments.flag("-a,--all-cpus", machine_.all_processes, "Sample every process (the default)");
  arguments.text("-i,--input", "FILE", input_,
                 "Play a capture or a case folder; - is standard input");
  arguments.text("--scenario", "SCENARIO", scenario_, "Run a scenario, and show the accuracy");
  arguments.option("--cpu", "NAME", "The scenario's CPU model: " + sim::cpu_model_list(),
                   [this](const std::string& name) { cpu_ = &sim::cpu_model(name); });
  arguments.count("--seed", seed_, 0, sim::forever, "The scenario's seed");
  arguments.count("--samples", samples_, 1, sim::limits::samples,
                  "End the scenario after this many samples");
}

void SourceFlags::declare_sampling(Arguments& arguments) {
  arguments.flag("-g", any_call_graph_, "Sample call stacks; on this machine, by frame pointers");
  arguments.option(
      "--call-graph", "KIND", "lbr, fp, branch (with -b) or none", [this](const std::string& name) {
        static constexpr std::array<std::string_view, 4> kinds{"none", "fp", "lbr", "branch"};
        call_graph_ = static_cast<CallGraph>(choose("call graph", name, kinds));
      });
  arguments.flag("-b,--branch-any", plain_branches_,
                 "Sample plain branches, and show their cycles and predictions");
  declare_user_registers(arguments, machine_.request.stack_pointer);
  arguments.count("-F,--freq", frequency_, 1, largest_int, "Samples a second (default: 4,000)");
  arguments.count("-c,--count,--period", machine_.request.period, 1, sim::limits::instructions,
                  "Cycles between samples; nanoseconds without the LBR; a scenario's instructions");
  arguments.count("-m,--mmap-pages", buffer_pages_, 1, 1U << 18U,
                  "The size of each CPU's buffer, in pages of 4 KiB");
}

bool SourceFlags::names_machine() const {
  return machine_.all_processes || !machine_.processes.empty() || !machine_.command.empty();
}

void SourceFlags::check() const {
  const bool is_file = !input_.empty();
  const bool is_scenario = !scenario_.empty();
  const perfdata::EventRequest& request = machine_.request;
  refuse_if((is_file && is_scenario) || ((is_file || is_scenario) && names_machine()) ||
                (machine_.all_processes && !machine_.processes.empty()),
            "give only one source: -p, -a, a program, -i or --scenario");
  refuse_if(plain_branches_ && call_graph_ == CallGraph::lbr,
            "the LBR holds either call stacks or plain branches; leave out -b or lbr");
  refuse_if(!plain_branches_ && call_graph_ == CallGraph::branch,
            "--call-graph branch must be used with -b");
  refuse_if(!is_scenario && (cpu_ != nullptr || seed_ || samples_),
            "--cpu, --seed and --samples must be used with --scenario");
  refuse_if(is_file && (frequency_ || request.period || request.stack_pointer || buffer_pages_),
            "a capture is sampled already; leave out -F, -c, -m and --user-regs");
  refuse_if(is_scenario && buffer_pages_, "a scenario has no buffers; leave out -m");
  refuse_if(is_scenario && !plain_branches_ && call_graph_ == CallGraph::fp,
            "the model has no frame pointers; use --call-graph lbr");
  refuse_if(!is_scenario && frequency_ && request.period, "give either -F or --period, not both");
}

std::unique_ptr<validators::LiveSource> SourceFlags::open(bool is_in_terminal) {
  machine_.request.frequency = frequency_.value_or(machine_.request.frequency);
  if (!scenario_.empty()) return open_scenario(is_in_terminal);
  if (input_.empty()) return open_machine(is_in_terminal);
  refuse_if(input_ == "-" && ::isatty(STDIN_FILENO) != 0,
            "standard input is a terminal; pipe a capture in, or name a file");
  return validators::capture_source(input_, is_in_terminal);
}

std::unique_ptr<validators::LiveSource> SourceFlags::open_machine(bool is_in_terminal) {
  using Branches = perfdata::EventRequest::Branches;
  constexpr std::uint64_t page_bytes = 4096;
  perfdata::EventRequest& request = machine_.request;
  request.branches = call_graph_ == CallGraph::lbr ? Branches::call_stack : Branches::none;
  if (plain_branches_) request.branches = Branches::any;
  request.callchain = call_graph_ ? *call_graph_ != CallGraph::none : any_call_graph_;
  if (!names_machine()) machine_.all_processes = true;
  if (buffer_pages_) machine_.buffer_bytes = *buffer_pages_ * page_bytes;
  machine_.holds_output = is_in_terminal;
  try {
    return validators::machine_source(machine_);
  } catch (const UnavailableError& error) {
    throw UnavailableError(fmt::format(
        "{}\n  'lbrsim top --scenario FILE' shows a modelled LBR on any machine, and 'lbrsim "
        "doctor' says what this one can record",
        error.what()));
  }
}

std::unique_ptr<validators::LiveSource> SourceFlags::open_scenario(bool is_in_terminal) const {
  sim::Scenario scenario = sim::load_scenario(sim::find_scenario(scenario_));
  sim::Sampling& sampling = scenario.sampling;
  if (cpu_ != nullptr) scenario.cpu = cpu_;
  scenario.seed = seed_.value_or(scenario.seed);
  sampling.period = machine_.request.period.value_or(sampling.period);
  sampling.stack_pointer = sampling.stack_pointer || machine_.request.stack_pointer;
  if (plain_branches_) sampling.mode = sim::LbrMode::branches;
  if (call_graph_ == CallGraph::lbr) sampling.mode = sim::LbrMode::call_stack;
  // It runs for as long as the model's limits allow.
  const std::uint64_t per_sample = std::max<std::uint64_t>(sampling.period + sampling.skid.high, 1);
  scenario.samples = samples_.value_or(
      std::clamp<std::uint64_t>(sim::limits::instructions / per_sample, 1, sim::limits::samples));
  return validators::scenario_source(scenario, machine_.request.frequency, is_in_terminal);
}

}  // namespace lbrsim::cli

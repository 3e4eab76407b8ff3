#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/branch_flags.hpp"
#include "cli/common/case_folder.hpp"
#include "cli/common/compared_cases.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "cli/common/sampling_flags.hpp"
#include "cli/common/scoring.hpp"
#include "sim/cpu/lbr_driver.hpp"
#include "sim/emulator/tracer.hpp"
#include "sim/scenario/scenario.hpp"
#include "validators/trace/decoded_case.hpp"

namespace lbrsim::cli {
namespace {

class TraceCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.command(settings_.command, "The program and its arguments, after --");
    arguments.text("-i,--input", "FILE", input_,
                   "Take the run from this BTS or Intel PT capture, in place of a program");
    declare_search_flags(arguments, search_);
    arguments.text("-o,--output", "DIR", output_,
                   "Keep the case here; with several call graphs, one folder each");
    declare_cpu(arguments, settings_.cpu, "The CPU model (default: skylake)");
    arguments.count("--seed", seed_, 0, sim::forever,
                    "Seeds the jitter of the period (default: 1)");
    sampling_.declare(arguments, "Instructions between samples (default: 100,000)");
    branches_.declare(arguments);
    recording_.declare_call_graph(arguments, ". Repeat it to compare any of these on one run");
    recording_.declare(arguments);
    recording_.declare_ring_depth(arguments);
    scoring_.declare(arguments);
  }

  ExitCode run() {
    scoring_.check();
    if (settings_.command.empty() == input_.empty()) {
      throw InputError(
          "name either a program, as in 'lbrsim trace -- ls -l', or a capture with -i");
    }
    const bool compares = recording_.call_graphs.size() > 1;
    if (compares) settle_comparison();
    branches_.apply_to(settings_.sampling, sampling_, recording_);
    recording_.apply_to(settings_.sampling);
    settings_.sampling = sim::settled_for(*settings_.cpu, settings_.sampling);
    scoring_.check_before_recording(settings_.sampling.has_lbr_call_stacks(),
                                    settings_.sampling.mode == sim::LbrMode::branches);
    if (input_.empty()) recording_.warn_of_idle_flags(sampling_, settings_.sampling);
    settings_.seed = seed_.value_or(settings_.seed);

    // Standard output is then the JSON's alone.
    if (scoring_.prints_json()) settings_.output_descriptor = STDERR_FILENO;
    return compares ? compare_call_graphs() : make_one_case();
  }

 private:
  /// The other flags are then judged by the recording that has the most use for them.
  void settle_comparison() {
    if (!input_.empty()) {
      throw InputError(
          "a branch trace has no stack to compare call graphs on; name a program in place of -i");
    }
    if (sampling_.plain_branches || branches_.is_given()) {
      throw InputError(
          "several call graphs are compared without plain branches; leave out -b, "
          "--branch-period, -j and -g");
    }
    std::vector<sim::StackRecording> sorted = recording_.call_graphs;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
      throw InputError("--call-graph " + twice->name() + " is given twice; name each once");
    recording_.call_graph = sorted.front().call_graph;
  }

  ExitCode compare_call_graphs() {
    const ComparedCases cases(recording_.call_graphs, output_);
    const sim::TraceSummary summary = sim::trace_several(settings_, cases.requests());
    defer_interrupts();
    warn(summary.warnings);
    if (settings_.sampling.pebs_timing) {
      warn(
          {"with --precise, fp and dwarf record the stack at the interrupt, a little after the "
           "sampled instruction, and count as wrong if it has changed by then. Leave out "
           "--precise to judge them by their own moment"});
    }
    return cases.conclude(scoring_);
  }

  ExitCode make_one_case() {
    const CaseFolder folder(output_);
    const std::vector<std::string> warnings =
        input_.empty() ? sim::trace(settings_, folder.path()).warnings : decode_into(folder.path());
    defer_interrupts();
    warn(warnings);
    const validators::Case scored(folder.path());
    return scoring_.conclude(scored, scoring_.score(scored));
  }

  std::vector<std::string> decode_into(const std::string& folder) const {
    if (recording_ != RecordingFlags{.ring_depth = recording_.ring_depth}) {
      throw InputError(
          "a branch trace has no stack, registers or cores for --precise, --call-graph, "
          "--anchor-every and --kernel-quirks");
    }
    std::error_code ignored;
    const std::filesystem::path input = input_;
    if (std::filesystem::equivalent(input, folder, ignored) ||
        std::filesystem::equivalent(std::filesystem::absolute(input).parent_path(), folder,
                                    ignored)) {
      throw InputError::in_file(folder, "holds the input, and is not replaced");
    }
    defer_interrupts();
    return validators::make_decoded_case(input_, search_, settings_, folder,
                                         ProgressLine("decoding").callback());
  }

  sim::TraceSettings settings_;
  std::string input_;
  binary::SearchPaths search_;
  std::string output_;
  std::optional<std::uint64_t> seed_;
  SamplingFlags sampling_;
  BranchFlags branches_;
  RecordingFlags recording_;
  Scoring scoring_;
};

}  // namespace

Action declare_trace(Arguments& arguments) { return declare_command<TraceCommand>(arguments); }

}  // namespace lbrsim::cli

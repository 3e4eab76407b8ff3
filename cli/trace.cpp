#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/scoring.hpp"
#include "perfdata/io/errors.hpp"
#include "sim/case/folder.hpp"
#include "sim/emulator/tracer.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::cli {
namespace {

class TraceCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.command(settings_.command, "The program and its arguments, after --");
    arguments.text("-o,--output", "DIR", output_, "Keep the case here");
    arguments.option("--cpu", "NAME", "The CPU model (default: skylake): " + sim::cpu_model_list(),
                     [this](const std::string& name) { settings_.cpu = &sim::cpu_model(name); });
    arguments.count("--period", period_, 1, sim::limits::instructions,
                    "Instructions between samples (default: 100,000)");
    arguments.count("--seed", seed_, 0, sim::forever, "Seeds the jitter of the period");
    arguments.flag("-b,--branch-any", plain_branches_,
                   "Record plain branches instead of call stacks");
    arguments.flag("--keep-flags", settings_.sampling.keep_flags,
                   "Record flags and cycles with call stacks");
    declare_user_registers(arguments, settings_.sampling.stack_pointer);
    scoring_.declare(arguments);
  }

  ExitCode run() {
    if (settings_.command.empty()) throw InputError("name a program, as in: lbrsim trace -- ls -l");
    settings_.sampling.period = period_.value_or(settings_.sampling.period);
    settings_.seed = seed_.value_or(settings_.seed);
    if (plain_branches_) settings_.sampling.mode = sim::LbrMode::branches;
    // Standard output is then the JSON's alone.
    if (scoring_.prints_json()) settings_.output_descriptor = STDERR_FILENO;
    std::optional<sim::TemporaryFolder> scratch;
    const std::string folder = output_.empty() ? scratch.emplace() / "case" : output_;
    const sim::TraceSummary summary = sim::trace(settings_, folder);
    defer_interrupts();
    warn(summary.warnings);
    const validators::Case scored(folder);
    return scoring_.conclude(scored, scoring_.score(scored));
  }

 private:
  sim::TraceSettings settings_;
  std::string output_;
  std::optional<std::uint64_t> period_;
  std::optional<std::uint64_t> seed_;
  bool plain_branches_ = false;
  Scoring scoring_;
};

}  // namespace

Action declare_trace(Arguments& arguments) { return declare_command<TraceCommand>(arguments); }

}  // namespace lbrsim::cli

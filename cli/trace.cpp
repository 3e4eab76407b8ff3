#include <filesystem>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "cli/common/scoring.hpp"
#include "perfdata/io/errors.hpp"
#include "sim/case/folder.hpp"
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
    if (settings_.command.empty() == input_.empty()) {
      throw InputError(
          "name either a program, as in 'lbrsim trace -- ls -l', or a capture with -i");
    }
    settings_.sampling.period = period_.value_or(settings_.sampling.period);
    settings_.seed = seed_.value_or(settings_.seed);
    if (plain_branches_) settings_.sampling.mode = sim::LbrMode::branches;
    // Standard output is then the JSON's alone.
    if (scoring_.prints_json()) settings_.output_descriptor = STDERR_FILENO;
    std::optional<sim::TemporaryFolder> scratch;
    const std::string folder = output_.empty() ? scratch.emplace() / "case" : output_;
    const std::vector<std::string> warnings =
        input_.empty() ? sim::trace(settings_, folder).warnings : decode_into(folder);
    defer_interrupts();
    warn(warnings);
    const validators::Case scored(folder);
    return scoring_.conclude(scored, scoring_.score(scored));
  }

 private:
  std::vector<std::string> decode_into(const std::string& folder) const {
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
  std::optional<std::uint64_t> period_;
  std::optional<std::uint64_t> seed_;
  bool plain_branches_ = false;
  Scoring scoring_;
};

}  // namespace

Action declare_trace(Arguments& arguments) { return declare_command<TraceCommand>(arguments); }

}  // namespace lbrsim::cli

#include <fmt/core.h>

#include <array>
#include <limits>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/recorded_case.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "sim/case/folder.hpp"
#include "validators/hardware/record_case.hpp"

namespace lbrsim::cli {
namespace {

class RecordCommand {
 public:
  void declare(Arguments& arguments) {
    constexpr std::uint64_t most = std::numeric_limits<std::int32_t>::max();
    perfdata::EventRequest& request = settings_.request;
    arguments.command(settings_.command, "The program and its arguments, after --");
    arguments.text("-o,--output", "DIR", output_, "Keep the case here");
    arguments.count("-p,--pid", process_, 1, most,
                    "Record this process until it ends, CMD ends or Ctrl-C");
    arguments.option("--call-graph", "lbr|fp",
                     "LBR call stacks (the default), or frame pointers, which need no LBR",
                     [this](const std::string& name) {
                       static constexpr std::array<std::string_view, 2> kinds{"lbr", "fp"};
                       call_graph_ = kinds.at(choose("call graph", name, kinds));
                     });
    arguments.flag("-b,--branch-any", plain_branches_,
                   "Record plain branches instead of LBR call stacks");
    arguments.flag("--truth", request.stack_copy,
                   "Copy the stack with each sample, and unwind it into the truth");
    arguments.flag("--keep-flags", request.keep_flags, "Record flags and cycles with call stacks");
    declare_user_registers(arguments, request.stack_pointer);
    arguments.count("-F,--freq", frequency_, 1, most,
                    "Samples a second (default: 4,000; 1,000 with --truth)");
    arguments.count("-c,--count,--period", request.period, 1, most * most,
                    "Cycles between samples instead; nanoseconds where no LBR is recorded");
    arguments.count("-m,--mmap-pages", buffer_pages_, 1, 1U << 18U,
                    "The size of each CPU's buffer, in pages of 4 KiB");
    scoring_.declare(arguments);
  }

  ExitCode run() {
    complete_settings();
    defer_interrupts();
    std::optional<sim::TemporaryFolder> scratch;
    const std::string folder = output_.empty() ? scratch.emplace() / "case" : output_;
    report(record(folder));
    const validators::Case scored(folder);
    return scoring_.conclude(scored, score_stacks(scoring_, scored));
  }

 private:
  using Branches = perfdata::EventRequest::Branches;

  void complete_settings() {
    constexpr std::uint64_t frequency_with_truth = 1000;
    constexpr std::uint64_t page_bytes = 4096;
    perfdata::EventRequest& request = settings_.request;
    if (plain_branches_ && call_graph_ == "lbr") {
      throw InputError("the LBR holds either call stacks or plain branches; leave out -b or lbr");
    }
    if (frequency_ && request.period) throw InputError("give either -F or --period, not both");
    if (call_graph_ == "fp") request.branches = Branches::none;
    if (plain_branches_) request.branches = Branches::any;
    request.callchain = !plain_branches_ || call_graph_ == "fp";
    request.frequency =
        frequency_.value_or(request.stack_copy ? frequency_with_truth : request.frequency);
    if (process_) settings_.process = static_cast<pid_t>(*process_);
    if (buffer_pages_) settings_.buffer_bytes = *buffer_pages_ * page_bytes;
    // Standard output is then the JSON's alone.
    if (scoring_.prints_json()) settings_.output_descriptor = STDERR_FILENO;
  }

  perfdata::RecordSummary record(const std::string& folder) const {
    try {
      return validators::record_case(settings_, folder, ProgressLine("unwinding").callback());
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
    if (settings_.request.stack_copy) return;
    tell(output_.empty() ? "nothing is scored without --truth, and nothing is kept without -o DIR"
                         : "nothing is scored without --truth");
  }

  perfdata::RecordSettings settings_;
  std::string output_;
  std::string_view call_graph_;
  bool plain_branches_ = false;
  std::optional<std::uint64_t> process_;
  std::optional<std::uint64_t> frequency_;
  std::optional<std::uint64_t> buffer_pages_;
  Scoring scoring_;
};

}  // namespace

Action declare_record(Arguments& arguments) { return declare_command<RecordCommand>(arguments); }

}  // namespace lbrsim::cli

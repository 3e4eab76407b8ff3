#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/process/workers.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/sampling_flags.hpp"
#include "cli/common/shard_flag.hpp"
#include "cli/common/stitcher_flags.hpp"
#include "cli/common/sweep_output.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/parameters.hpp"
#include "validators/sweep/experiment.hpp"
#include "validators/sweep/value_list.hpp"

namespace lbrsim::cli {
namespace {

class SweepCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("SCENARIO", path_, true,
                      "A scenario file, or a name from 'lbrsim scenarios'");
    arguments.option(
        "--set,--vary", "NAME=LIST",
        "A scenario's parameter, a key of its sampling or machine, or one of past_only, "
        "min_confidence, compat, max_stack and lbr_depth",
        [this](const std::string& text) {
          const auto [name, list] = sim::Override::parse(text);
          request_.axes.push_back({name, validators::expand_value_list(list)});
        });
    arguments.list("--cpu", "LIST", sim::cpu_model_names(), "CPU models", axis("cpu"));
    arguments.option("-c,--count,--period", "LIST", "Instructions between samples", axis("period"));
    arguments.option("--samples", "LIST", "Samples in each run", axis("samples"));
    declare_user_registers(arguments, stack_pointer_);
    recording_.declare_call_graph(arguments);
    recording_.declare(arguments);
    arguments.option("--ring-depth", "LIST", "Entries in the modelled ring", axis("ring_depth"));
    arguments.option("--seed", "LIST", "The seeds that every point is run with (default: 1..5)",
                     [this](const std::string& list) { add_seeds(list); });
    arguments.option("--min-confidence", "LIST", "Where best stops, as in 0.5,0.9,0.99",
                     axis("min_confidence"));
    stitchers_.declare(arguments);
    arguments.count("-j,--jobs", jobs_, 1, 1000, "Runs at a time (default: one for each core)");
    declare_shard(arguments, shard_);
    output_.declare(arguments, "Keep the runs and the results here, and resume from them");
    arguments.footer("A LIST has values and series: 8,16  1..5  10..100:10  1e3..1e6:x10");
  }

  ExitCode run() {
    check_shard_is_kept(shard_, output_.folder());
    if (shard_.count > 1 && output_.has_format_flags()) {
      throw InputError(
          "a shard has no results yet; give --csv, --json or --html to 'lbrsim merge'");
    }
    complete_request();
    const validators::Experiment experiment(sim::find_scenario(path_), request_);
    for (const std::string& note : experiment.notes()) tell(note);
    validators::Journal journal{{experiment.plan(), shard_, validators::own_build_id()}};
    const std::vector<std::uint64_t> own_runs = journal.missing_runs();
    experiment.check(own_runs, ProgressLine("checking the values").callback());
    output_.open(journal);
    if (!journal.runs.empty()) {
      tell(fmt::format("resuming: {} of {} runs are done", with_separators(journal.runs.size()),
                       with_separators(own_runs.size())));
    }
    defer_interrupts();
    try {
      make_missing_runs(experiment, journal);
    } catch (...) {
      if (!output_.folder().empty() && !journal.runs.empty()) {
        tell(fmt::format("{} of {} runs are kept in {}; the same command resumes",
                         with_separators(journal.runs.size()), with_separators(own_runs.size()),
                         output_.folder()));
      }
      throw;
    }
    output_.finish(journal);
    return ExitCode::success;
  }

 private:
  TakeValue axis(const std::string& name) {
    return [this, name](const std::string& list) {
      request_.axes.push_back({name, validators::expand_value_list(list)});
    };
  }

  void add_seeds(const std::string& list) {
    seed_list_ += list + ",";
    request_.seeds.clear();
    // All lists as one, so that no seed comes twice.
    for (const std::string& seed : validators::expand_value_list(seed_list_))
      request_.seeds.push_back(count_in(seed, 0, sim::forever));
  }

  void complete_request() {
    if (stack_pointer_) request_.axes.push_back({"stack_pointer", {"true"}});
    for (const auto& [key, value] : recording_.as_settings())
      request_.axes.push_back({key, {value}});
    // The scenario may ask for the stack pointer itself.
    recording_.warn_of_idle_flags(
        {},
        {.stack_pointer = true, .call_graph = recording_.call_graph.value_or(sim::CallGraph::lbr)});
    if (request_.seeds.empty()) add_seeds("1..5");
    request_.stitchers = stitchers_.names();
  }

  void make_missing_runs(const validators::Experiment& experiment, validators::Journal& journal) {
    const std::vector<std::uint64_t> missing = journal.missing_runs();
    ProgressLine progress("making " + counted(missing.size(), "run"));
    experiment.run(
        missing, static_cast<unsigned>(jobs_.value_or(available_cores())),
        [&](validators::SweepRun run) {
          output_.add(run);
          journal.runs.emplace(run.number, std::move(run));
        },
        progress.callback());
  }

  std::string path_;
  validators::SweepPlan request_;
  std::string seed_list_;
  StitcherList stitchers_;
  bool stack_pointer_ = false;
  RecordingFlags recording_;
  std::optional<std::uint64_t> jobs_;
  Shard shard_;
  SweepOutput output_;
};

}  // namespace

Action declare_sweep(Arguments& arguments) { return declare_command<SweepCommand>(arguments); }

}  // namespace lbrsim::cli

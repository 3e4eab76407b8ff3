#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/shard_flag.hpp"
#include "cli/common/stitcher_flags.hpp"
#include "sim/scenario/catalog.hpp"
#include "validators/fuzz/run_folder.hpp"
#include "validators/fuzz/search.hpp"
#include "validators/fuzz/subject.hpp"

namespace lbrsim::cli {
namespace {

constexpr double default_fuzz_seconds = 10;
constexpr std::uint64_t max_fuzz_programs = 1'000'000'000'000;
constexpr std::uint64_t max_fuzz_finds = 1000;

constexpr std::chrono::hours max_fuzz_time = std::chrono::days(365);

class FuzzCommand {
 public:
  void declare(Arguments& arguments) {
    stitcher_.declare(arguments);
    arguments.text("--resolver", "CMD", settings_.resolver,
                   "Fuzz this shell command instead. It gets a folder with perf.data and the "
                   "binaries, in place of {} or as its last word, and prints the stacks");
    arguments.option("--timeout", "TIME",
                     "After this long the resolver counts as hung (default: 5s)",
                     [this](const std::string& text) {
                       settings_.timeout_seconds = duration_in(text, max_fuzz_time).count();
                     });
    declare_search(arguments);
    arguments.text("-o,--output", "DIR", output_,
                   "Keep the run here (default: fuzz-finds, if it has any)");
    arguments.option(
        "--replay", "SCENARIO", "Do not search, but try this scenario; may be repeated",
        [this](const std::string& path) { replayed_.push_back(sim::find_scenario(path)); });
    arguments.footer(
        "Example: lbrsim fuzz --resolver 'perf script --stitch-lbr -i {}/perf.data --symfs {}'");
  }

  ExitCode run() {
    if (stitcher_.is_given() && !settings_.resolver.empty())
      throw InputError("give either --stitch or --resolver, not both");
    if (settings_.resolver.empty()) settings_.stitcher = stitcher_.name();
    settings_.features = settings_.features.without(left_out_);
    settings_.seed = seed_.value_or(settings_.seed);
    settings_.max_finds = max_finds_.value_or(settings_.max_finds);
    defer_interrupts();
    return replayed_.empty() ? search() : replay();
  }

 private:
  void declare_search(Arguments& arguments) {
    using sim::Features;
    arguments.option(
        "--time", "TIME", "Search for this long (default: 10s, unless --programs is given)",
        [this](const std::string& text) { seconds_ = duration_in(text, max_fuzz_time).count(); });
    arguments.count("--programs", settings_.programs, 1, max_fuzz_programs,
                    "Try this many programs, over all shards");
    arguments.count("--finds", max_finds_, 1, max_fuzz_finds,
                    "Stop at this many kinds of find (default: 3)");
    arguments.count("--seed", seed_, 0, sim::forever, "Fixes the programs (default: 1)");
    arguments.list("--features", "NAME,...", words_of(sim::feature_names()),
                   "What programs may have beside plain calls; all (the default), none, or some of",
                   [this](const std::string& list) { settings_.features = Features::parse(list); });
    arguments
        .option("--without", "NAME,...", "Leave these features out",
                [this](const std::string& list) {
                  left_out_ = Features::parse(left_out_.text() + "," + list);
                })
        .candidates = {Candidates::Kind::word_list, words_of(sim::feature_names())};
    declare_shard(arguments, shard_);
  }

  ExitCode search() {
    check_shard_is_kept(shard_, output_);
    if (!output_.empty()) validators::check_fuzz_destination(output_);
    if (!settings_.programs) seconds_ = seconds_.value_or(default_fuzz_seconds);
    validators::FuzzRun run{.settings = settings_, .shard = shard_};
    try {
      ProgressLine progress("fuzzing " + settings_.subject());
      search_for_finds(run, seconds_, progress.callback(), [&](const validators::Find& find) {
        tell(fmt::format("program {}: {} {}", find.program, settings_.subject(), find.symptom));
      });
    } catch (...) {
      // Ctrl-C and errors alike keep what was found.
      run.was_interrupted = true;
      if (!run.finds.empty()) save_and_report(run);
      throw;
    }
    save_and_report(run);
    return run.finds.empty() ? ExitCode::success : ExitCode::check_failed;
  }

  void save_and_report(const validators::FuzzRun& run) const {
    std::string folder;
    try {
      folder = save_fuzz_run(run, output_);
    } catch (const InputError&) {
      // The report holds each scenario whole.
      print(format_fuzz_report(run, ""));
      throw;
    }
    print(format_fuzz_report(run, folder));
  }

  ExitCode replay() const {
    if (!output_.empty() || seconds_ || seed_ || max_finds_ || settings_.programs ||
        shard_.count > 1 || settings_.features != sim::Features::all()) {
      throw InputError(
          "--replay does not search, so it takes only --stitch, --resolver and --timeout");
    }
    std::vector<sim::Scenario> scenarios(replayed_.size());
    std::ranges::transform(replayed_, scenarios.begin(),
                           [](const std::string& path) { return sim::load_scenario(path); });
    validators::Subject subject(settings_, scratch_directory(),
                                [](double) { throw_if_interrupted(); });
    ExitCode result = ExitCode::success;
    for (const sim::Scenario& scenario : scenarios) {
      const auto failure = subject.try_on(scenario);
      print(printable(fmt::format("{}: {} {}", scenario.path, settings_.subject(),
                                  failure ? failure->symptom : "adds no wrong frame")) +
            "\n");
      if (failure) result = ExitCode::check_failed;
    }
    return result;
  }

  validators::FuzzSettings settings_;
  StitcherChoice stitcher_{"safe"};
  sim::Features left_out_;
  std::optional<double> seconds_;
  std::optional<std::uint64_t> seed_;
  std::optional<std::uint64_t> max_finds_;
  Shard shard_;
  std::string output_;
  std::vector<std::string> replayed_;
};

}  // namespace

Action declare_fuzz(Arguments& arguments) { return declare_command<FuzzCommand>(arguments); }

}  // namespace lbrsim::cli

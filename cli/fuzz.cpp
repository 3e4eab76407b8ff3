#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/shard_flag.hpp"
#include "cli/common/subject_flags.hpp"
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
    subject_.declare(arguments);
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
    settings_.subject = subject_.subject();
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
    arguments.count(
        "--finds", max_finds_, 0, max_fuzz_finds,
        "Stop at this many kinds of find (default: 3); 0 only counts the programs that fail");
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
      ProgressLine progress("fuzzing " + settings_.subject.name());
      search_for_finds(run, seconds_, subject_.threads(), progress.callback(),
                       [&](const validators::Find& find) {
                         tell(fmt::format("program {}: {} {}", find.program,
                                          settings_.subject.name(), find.symptom));
                       });
    } catch (...) {
      // Ctrl-C and errors alike keep what was found.
      run.was_interrupted = true;
      if (!run.finds.empty()) save_and_report(run);
      throw;
    }
    save_and_report(run);
    return run.failing.empty() ? ExitCode::success : ExitCode::check_failed;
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
    validators::Examiner examiner(settings_.subject, scratch_directory());
    ExitCode result = ExitCode::success;
    for (const sim::Scenario& scenario : scenarios) {
      const auto findings =
          try_scenario(examiner, scenario, [](double) { throw_if_interrupted(); }).findings;
      print(printable(
                fmt::format("{}: {} {}", scenario.path, settings_.subject.name(),
                            findings.empty() ? "adds no wrong frame" : findings.front().symptom)) +
            (findings.empty() && settings_.subject.stitcher.empty() ? ", and has no other fault\n"
                                                                    : "\n"));
      if (!findings.empty()) result = ExitCode::check_failed;
    }
    return result;
  }

  validators::FuzzSettings settings_;
  SubjectFlags subject_{"safe", validators::usual_fuzz_timeout_seconds};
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

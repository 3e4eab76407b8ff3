#include "validators/sweep/experiment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.hpp"
#include "base/files/folder.hpp"
#include "base/files/input_file.hpp"
#include "base/process/workers.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "sim/machine/machine.hpp"
#include "sim/scenario/parameters.hpp"
#include "validators/score/recorded_stacks.hpp"
#include "validators/sweep/summary.hpp"
#include "validators/sweep/sweep_json.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::array<std::string_view, 5> resolver_axes{"past_only", "min_confidence", "compat",
                                                        "max_stack", "lbr_depth"};

void set_resolver_flag(const sim::Override& flag, replay::ResolverOptions& options) {
  const auto fail_expecting = [&](std::string_view expected) {
    throw InputError::in_file(flag.name,
                              fmt::format("expected {}, found '{}'", expected, flag.value));
  };
  const auto count_or_off = [&](std::uint64_t most) {
    const std::uint64_t count = parse_count(flag.value).value_or(0);
    if (flag.value != "off" && (count < 1 || count > most))
      fail_expecting(fmt::format("off, or a number from 1 to {}", with_separators(most)));
    return count;
  };
  if (flag.name == "past_only") {
    const auto value = parse_boolean(flag.value);
    if (!value) fail_expecting("true or false");
    options.past_only = value.value_or(false);
  } else if (flag.name == "min_confidence") {
    if (flag.value != "default")
      options.settings.min_confidence = replay::confidence_in(flag.value);
  } else if (flag.name == "compat") {
    if (flag.value != "off" && flag.value != "6.1") fail_expecting("off or 6.1");
    options.imitate_perf = flag.value == "6.1";
  } else if (flag.name == "max_stack") {
    if (const std::uint64_t frames = count_or_off(sim::limits::stack_depth))
      options.max_stack = frames;
  } else if (const std::uint64_t depth = count_or_off(perfdata::max_lbr_depth)) {
    options.lbr_depth = static_cast<unsigned>(depth);
  }
}

/// A checkout on another machine may have other line endings, and is still the same scenario.
std::string scenario_digest(std::string_view text) {
  std::string plain(trimmed(without_byte_order_mark(text)));
  std::erase(plain, '\r');
  return fmt::format("{:016x}", sim::stable_hash(plain));
}

void check_axis_name(const std::string& name) {
  if (name == "seed" || name == "stitcher") {
    throw InputError(
        fmt::format("the {}s are given with {}", name, name == "seed" ? "--seed" : "--stitch"));
  }
  if (is_summary_column(name)) {
    throw InputError(fmt::format(
        "'{}' is a column of the results; give the parameter another name to vary it", name));
  }
}

}  // namespace

Experiment::Experiment(std::string path, SweepPlan request)
    : path_(std::move(path)),
      text_(read_text_file(path_, sim::limits::file_bytes)),
      scenario_names_(sim::overridable_names(text_, path_)),
      plan_(std::move(request)) {
  plan_.version = sim::version();
  plan_.scenario = sim::parse_scenario(text_, path_).name();
  plan_.digest = scenario_digest(text_);
  name_axes();
  plan_.check_size();
}

void Experiment::name_axes() {
  std::vector<std::string> names = scenario_names_;
  names.insert(names.end(), resolver_axes.begin(), resolver_axes.end());
  std::set<std::string> seen;
  for (Axis& axis : plan_.axes) {
    if (axis.name == "seed" || axis.name == "stitcher") check_axis_name(axis.name);
    axis.name = names[sim::choose_overridable(axis.name, names)];
    check_axis_name(axis.name);
    if (!seen.insert(axis.name).second) {
      throw InputError(
          fmt::format("'{}' is given twice; put all its values in one list", axis.name));
    }
  }
}

std::vector<std::string> Experiment::notes() const {
  const auto varies_setting = [&](const std::string& name) {
    const bool is_parameter = text_.find('$' + name) != std::string::npos;
    return !is_parameter && std::ranges::find(plan_.axes, name, &Axis::name) != plan_.axes.end();
  };
  std::vector<std::string> notes;
  if (varies_setting("lbr_depth")) {
    notes.emplace_back(
        "lbr_depth changes only what the resolver is told of the ring; for a ring of another "
        "depth, use --ring-depth");
  }
  if (varies_setting("precise") && !varies_setting("pebs_timing")) {
    notes.emplace_back(
        "precise only says whether a skid moves the ip; for what --precise does, vary pebs_timing");
  }
  return notes;
}

Experiment::Setup Experiment::set_up(std::uint64_t point) const {
  const std::vector<std::string> values = plan_.values_at(point);
  std::vector<sim::Override> overrides;
  replay::ResolverOptions options;
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    const sim::Override change{plan_.axes[axis].name, values[axis]};
    if (std::ranges::find(scenario_names_, change.name) != scenario_names_.end()) {
      overrides.push_back(change);
    } else {
      set_resolver_flag(change, options);
    }
  }
  if (options.settings.min_confidence) {
    const std::string reason = replay::why_confidence_is_ignored("min_confidence", plan_.stitchers);
    if (!reason.empty()) throw InputError(reason);
  }
  Setup setup{sim::parse_scenario(text_, path_, overrides), options};
  const sim::Sampling& sampling = setup.scenario.sampling;
  if (sampling.mode != sim::LbrMode::call_stack && sampling.call_graph == sim::CallGraph::lbr)
    throw InputError::in_file(path_, "a sweep scores call stacks, so it needs 'mode: call-stack'");
  return setup;
}

void Experiment::check(const std::vector<std::uint64_t>& runs, const Progress& progress) const {
  for (std::size_t position = 0; position < runs.size(); ++position) {
    const std::uint64_t point = plan_.point_of(runs[position]);
    if (position > 0 && point == plan_.point_of(runs[position - 1])) continue;
    if (progress) progress(static_cast<double>(position) / static_cast<double>(runs.size()));
    try {
      set_up(point);
    } catch (const InputError& error) {
      if (plan_.axes.empty()) throw;
      throw InputError(fmt::format("{}\n  with {}", error.what(), plan_.describe_point(point)));
    }
  }
}

SweepRun Experiment::make_run(std::uint64_t number, const std::string& folder) const {
  auto [scenario, options] = set_up(plan_.point_of(number));
  scenario.seed = plan_.seed_of(number);
  const std::uint64_t taken = sim::simulate(scenario, folder).samples;
  const Case scored(folder);
  SweepRun run{.number = number,
               .cpu = scored.info.cpu,
               .period = scored.info.period,
               .register_reads = scored.info.register_reads};
  std::set<std::string> warnings;
  if (taken < scenario.samples) warnings.insert("the program exited before all samples were taken");
  const std::optional<Score> recorded = score_recorded_stacks(scored);
  for (const std::string& stitcher : plan_.stitchers) {
    options.stitcher = stitcher;
    if (recorded && options.stitcher_traits().is_perfs_rule)
      warnings.insert("fp and dwarf have no ring to stitch, so perf's rule has the score of none");
    const Score score =
        recorded && !options.gathers_evidence() ? *recorded : score_stitcher(scored, options);
    run.samples = score.samples;
    run.unscored = score.unscored;
    run.scores.push_back({score.tally, score.wrong_in_lbr, score.false_complete,
                          score.profile_error, score.wrong_leaf, score.missing, score.repeated,
                          score.worst_function});
    warnings.insert(score.warnings.begin(), score.warnings.end());
  }
  run.warnings.assign(warnings.begin(), warnings.end());
  return run;
}

void Experiment::run(const std::vector<std::uint64_t>& runs, unsigned workers,
                     const std::function<void(SweepRun)>& take, const Progress& progress) const {
  // This outlives the workers, so it also removes what a stopped one leaves.
  const TemporaryFolder scratch;
  const auto work = [&](std::uint64_t number) {
    const TemporaryFolder own(scratch / "run-");
    return run_line(plan_, make_run(number, own / "case"));
  };
  const auto finish = [&](std::uint64_t number, const JobOutcome& outcome) {
    if (!outcome.succeeded) {
      throw InputError(fmt::format("{}\n  with {}{}seed {}", outcome.text,
                                   plan_.describe_point(plan_.point_of(number)),
                                   plan_.axes.empty() ? "" : ", ", plan_.seed_of(number)));
    }
    take(parse_run_line(plan_, outcome.text));
  };
  run_in_processes(runs, workers, work, finish, progress);
}

}  // namespace lbrsim::validators

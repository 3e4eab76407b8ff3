#include "validators/sweep/sweep_json.hpp"

#include "base/errors.hpp"
#include "base/text/json_writer.hpp"
#include "sim/case/json.hpp"

namespace lbrsim::validators {
namespace {

using sim::count_at;
using sim::Json;

JsonWriter object_with_plan(const SweepPlan& plan) {
  JsonWriter json(JsonLayout::compact);
  json.open_object()
      .add("format", sweep_format)
      .add("version", plan.version)
      .add("source", "model")
      .add("scenario", plan.scenario)
      .add("digest", plan.digest);
  json.add_objects("axes", plan.axes, [&](const Axis& axis) {
    json.add("name", axis.name).add("values", axis.values);
  });
  json.add("seeds", plan.seeds).add("stitchers", plan.stitchers);
  return json;
}

RunScore run_score_from(const Json& json) {
  const auto count = [&](const char* key) { return count_at(json, key); };
  // The first release lacks the later keys. It had no gaps or guesses, and did not judge leaves.
  const auto count_or = [&](const char* key, std::uint64_t usual) {
    return json.contains(key) ? count(key) : usual;
  };
  RunScore score{{count("exact"), count("truncated"), count("wrong"), count("right_frames"),
                  count("true_frames"), count_or("whole", count("exact")),
                  count_or("right_functions", count("right_frames"))},
                 count("wrong_in_lbr"),
                 count("false_complete"),
                 json.at("profile_error"),
                 count_or("wrong_leaf", 0),
                 count_or("missing", 0),
                 count_or("repeated", 0)};
  if (const auto worst = json.find("worst_function"); worst != json.end() && !worst->is_null())
    score.worst_function = worst->get<std::string>();
  return score;
}

void add_summary_row(const SweepPlan& plan, const SummaryRow& row, JsonWriter& json) {
  json.key("point").open_object();
  const std::vector<std::string> values = plan.values_at(row.point);
  for (std::size_t axis = 0; axis < values.size(); ++axis)
    json.foreign_key(plan.axes[axis].name).value(values[axis]);
  json.close()
      .add("cpu", row.cpu)
      .add("period", row.period)
      .add("stitcher", row.stitcher)
      .add("seeds", row.seeds)
      .add("scored_samples", row.samples);
  for (std::size_t figure = 0; figure < sweep_figure_names.size(); ++figure) {
    json.key(sweep_figure_names.at(figure));
    if (row.seeds == 0) {
      json.value(nullptr);
      continue;
    }
    const Spread& spread = row.spreads[figure];
    json.open_object()
        .add("mean", spread.mean)
        .add("sd", spread.deviation)
        .add("min", spread.least)
        .add("max", spread.most)
        .close();
  }
  json.add("worst_function", row.worst_function);
}

}  // namespace

std::string header_line(const JournalHeader& header) {
  JsonWriter json = object_with_plan(header.plan);
  return std::string(json.add("shard", header.shard.text()).add("build", header.build).finish());
}

JournalHeader parse_header_line(std::string_view line) {
  JournalHeader header;
  sim::read_json(line, [&](const Json& json) {
    sim::check_format(json, sweep_format);
    SweepPlan plan{.version = json.at("version"),
                   .scenario = json.at("scenario"),
                   .digest = json.at("digest"),
                   .stitchers = json.at("stitchers").get<std::vector<std::string>>()};
    for (const Json& axis : json.at("axes"))
      plan.axes.push_back({axis.at("name"), axis.at("values").get<std::vector<std::string>>()});
    for (const Json& seed : json.at("seeds")) plan.seeds.push_back(sim::count_from(seed));
    plan.check_size();
    header = {plan, Shard::parse(json.at("shard").get<std::string>()), json.at("build")};
  });
  return header;
}

std::string run_line(const SweepPlan& plan, const SweepRun& run) {
  JsonWriter json(JsonLayout::compact);
  json.open_object()
      .add("run", run.number)
      .add("values", plan.values_at(plan.point_of(run.number)))
      .add("seed", plan.seed_of(run.number))
      .add("cpu", run.cpu)
      .add("period", run.period)
      .add("samples", run.samples)
      .add("unscored", run.unscored)
      .add("register_reads", run.register_reads);
  std::size_t stitcher = 0;
  json.add_objects("results", run.scores, [&](const RunScore& score) {
    json.add("stitcher", plan.stitchers.at(stitcher++))
        .add("exact", score.tally.exact)
        .add("truncated", score.tally.truncated)
        .add("wrong", score.tally.wrong)
        .add("wrong_in_lbr", score.wrong_in_lbr)
        .add("false_complete", score.false_complete)
        .add("right_frames", score.tally.right_frames)
        .add("true_frames", score.tally.true_frames)
        .add("profile_error", score.profile_error)
        .add("whole", score.tally.whole)
        .add("right_functions", score.tally.right_functions)
        .add("wrong_leaf", score.wrong_leaf)
        .add("missing", score.missing)
        .add("repeated", score.repeated)
        .add("worst_function", score.worst_function);
  });
  return std::string(json.add("warnings", run.warnings).finish());
}

SweepRun parse_run_line(const SweepPlan& plan, std::string_view line) {
  SweepRun run;
  sim::read_json(line, [&](const Json& json) {
    run = {.number = count_at(json, "run"),
           .cpu = json.at("cpu"),
           .period = count_at(json, "period"),
           .samples = count_at(json, "samples"),
           .unscored = count_at(json, "unscored"),
           .register_reads = count_at(json, "register_reads"),
           .warnings = json.at("warnings").get<std::vector<std::string>>()};
    std::vector<std::string> stitchers;
    for (const Json& result : json.at("results")) {
      stitchers.push_back(result.at("stitcher"));
      const RunScore& score = run.scores.emplace_back(run_score_from(result));
      if (run.unscored > run.samples || score.tally.samples() != run.samples - run.unscored)
        throw InputError("its classes do not add up to its samples");
    }
    if (run.number >= plan.runs() || stitchers != plan.stitchers ||
        count_at(json, "seed") != plan.seed_of(run.number) ||
        json.at("values").get<std::vector<std::string>>() !=
            plan.values_at(plan.point_of(run.number))) {
      throw InputError("it is no run of this sweep");
    }
  });
  return run;
}

std::string summary_json(const SweepSummary& summary) {
  JsonWriter json = object_with_plan(summary.plan);
  json.add_objects("results", summary.rows,
                   [&](const SummaryRow& row) { add_summary_row(summary.plan, row, json); });
  return std::string(json.finish());
}

}  // namespace lbrsim::validators

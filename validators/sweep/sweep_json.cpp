#include "validators/sweep/sweep_json.hpp"

#include "base/errors.hpp"
#include "sim/case/json.hpp"

namespace lbrsim::validators {
namespace {

using sim::count_at;
using sim::Json;
using sim::json_text;
using sim::WrittenJson;

WrittenJson plan_to_json(const SweepPlan& plan) {
  WrittenJson axes = WrittenJson::array();
  for (const Axis& axis : plan.axes) axes.push_back({{"name", axis.name}, {"values", axis.values}});
  return {{"format", sweep_format},    {"version", plan.version},    {"source", "model"},
          {"scenario", plan.scenario}, {"digest", plan.digest},      {"axes", axes},
          {"seeds", plan.seeds},       {"stitchers", plan.stitchers}};
}

RunScore run_score_from(const Json& json) {
  const auto count = [&](const char* key) { return count_at(json, key); };
  return {{count("exact"), count("truncated"), count("wrong"), count("right_frames"),
           count("true_frames")},
          count("wrong_in_lbr"),
          count("false_complete"),
          json.at("profile_error")};
}

WrittenJson row_to_json(const SweepPlan& plan, const SummaryRow& row) {
  WrittenJson point = WrittenJson::object();
  const std::vector<std::string> values = plan.values_at(row.point);
  for (std::size_t axis = 0; axis < values.size(); ++axis)
    point[plan.axes[axis].name] = values[axis];
  WrittenJson json{{"point", point},       {"cpu", row.cpu},
                   {"period", row.period}, {"stitcher", row.stitcher},
                   {"seeds", row.seeds},   {"scored_samples", row.samples}};
  for (std::size_t figure = 0; figure < sweep_figure_names.size(); ++figure) {
    WrittenJson& slot = json[std::string(sweep_figure_names.at(figure))];
    if (row.seeds == 0) continue;
    const Spread& spread = row.spreads[figure];
    slot = {{"mean", spread.mean},
            {"sd", spread.deviation ? WrittenJson(*spread.deviation) : WrittenJson()},
            {"min", spread.least},
            {"max", spread.most}};
  }
  return json;
}

}  // namespace

std::string header_line(const JournalHeader& header) {
  WrittenJson json = plan_to_json(header.plan);
  json["shard"] = header.shard.text();
  json["build"] = header.build;
  return json_text(json);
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
  WrittenJson results = WrittenJson::array();
  for (const RunScore& score : run.scores) {
    results.push_back({{"stitcher", plan.stitchers.at(results.size())},
                       {"exact", score.tally.exact},
                       {"truncated", score.tally.truncated},
                       {"wrong", score.tally.wrong},
                       {"wrong_in_lbr", score.wrong_in_lbr},
                       {"false_complete", score.false_complete},
                       {"right_frames", score.tally.right_frames},
                       {"true_frames", score.tally.true_frames},
                       {"profile_error", score.profile_error}});
  }
  return json_text({{"run", run.number},
                    {"values", plan.values_at(plan.point_of(run.number))},
                    {"seed", plan.seed_of(run.number)},
                    {"cpu", run.cpu},
                    {"period", run.period},
                    {"samples", run.samples},
                    {"unscored", run.unscored},
                    {"register_reads", run.register_reads},
                    {"results", results},
                    {"warnings", run.warnings}});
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
  // Row by row, since the library's tree of a large sweep is many times its text.
  std::string text = json_text(plan_to_json(summary.plan));
  text.resize(text.rfind('}'));
  text += ",\"results\":[";
  for (const SummaryRow& row : summary.rows) {
    text += json_text(row_to_json(summary.plan, row));
    text.back() = ',';
  }
  text.back() = ']';
  return text + "}\n";
}

}  // namespace lbrsim::validators

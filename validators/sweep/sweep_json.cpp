#include "validators/sweep/sweep_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "perfdata/io/errors.hpp"

namespace lbrsim::validators {
namespace {

using SweepJson = nlohmann::ordered_json;

std::string dump_line(const SweepJson& json) {
  return json.dump(-1, ' ', false, SweepJson::error_handler_t::replace) + "\n";
}

/// Calls `read` with the line's JSON, and turns the library's errors into ours.
template <typename Read>
auto read_line_with(std::string_view line, Read read) {
  // The library copies and prints values by recursion.
  const auto limit_nesting = [](int depth, SweepJson::parse_event_t /*event*/,
                                SweepJson& /*value*/) {
    if (depth > 10) throw InputError("it is nested too deep");
    return true;
  };
  try {
    return read(SweepJson::parse(line, limit_nesting));
  } catch (const SweepJson::exception& error) {
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(message.find("] ") + 2, 200)));
  }
}

std::uint64_t count_from(const SweepJson& value) {
  if (!value.is_number_unsigned()) throw InputError("a count is not a whole number");
  return value;
}

SweepJson plan_to_json(const SweepPlan& plan) {
  SweepJson axes = SweepJson::array();
  for (const Axis& axis : plan.axes) axes.push_back({{"name", axis.name}, {"values", axis.values}});
  return {{"format", sweep_format},    {"version", plan.version},    {"source", "model"},
          {"scenario", plan.scenario}, {"digest", plan.digest},      {"axes", axes},
          {"seeds", plan.seeds},       {"stitchers", plan.stitchers}};
}

RunScore run_score_from(const SweepJson& json) {
  const auto count = [&](const char* key) { return count_from(json.at(key)); };
  return {{count("exact"), count("truncated"), count("wrong"), count("right_frames"),
           count("true_frames")},
          count("wrong_in_lbr"),
          count("false_complete"),
          json.at("profile_error")};
}

SweepJson row_to_json(const SweepPlan& plan, const SummaryRow& row) {
  SweepJson point = SweepJson::object();
  const std::vector<std::string> values = plan.values_at(row.point);
  for (std::size_t axis = 0; axis < values.size(); ++axis)
    point[plan.axes[axis].name] = values[axis];
  SweepJson json{{"point", point},           {"cpu", row.cpu},     {"period", row.period},
                 {"stitcher", row.stitcher}, {"seeds", row.seeds}, {"scored_samples", row.samples}};
  for (std::size_t figure = 0; figure < sweep_figure_names.size(); ++figure) {
    SweepJson& slot = json[std::string(sweep_figure_names.at(figure))];
    if (row.seeds == 0) continue;
    const Spread& spread = row.spreads[figure];
    slot = {{"mean", spread.mean},
            {"sd", spread.deviation ? SweepJson(*spread.deviation) : SweepJson()},
            {"min", spread.least},
            {"max", spread.most}};
  }
  return json;
}

}  // namespace

std::string header_line(const JournalHeader& header) {
  SweepJson json = plan_to_json(header.plan);
  json["shard"] = header.shard.text();
  json["build"] = header.build;
  return dump_line(json);
}

JournalHeader parse_header_line(std::string_view line) {
  return read_line_with(line, [](const SweepJson& json) {
    if (const std::uint64_t format = count_from(json.at("format")); format != sweep_format)
      throw InputError(fmt::format("it has format {}, which needs a newer lbrsim", format));
    SweepPlan plan{.version = json.at("version"),
                   .scenario = json.at("scenario"),
                   .digest = json.at("digest"),
                   .stitchers = json.at("stitchers").get<std::vector<std::string>>()};
    for (const SweepJson& axis : json.at("axes"))
      plan.axes.push_back({axis.at("name"), axis.at("values").get<std::vector<std::string>>()});
    for (const SweepJson& seed : json.at("seeds")) plan.seeds.push_back(count_from(seed));
    plan.check_size();
    return JournalHeader{plan, Shard::parse(json.at("shard").get<std::string>()), json.at("build")};
  });
}

std::string run_line(const SweepPlan& plan, const SweepRun& run) {
  SweepJson results = SweepJson::array();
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
  return dump_line({{"run", run.number},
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
  return read_line_with(line, [&](const SweepJson& json) {
    SweepRun run{.number = count_from(json.at("run")),
                 .cpu = json.at("cpu"),
                 .period = count_from(json.at("period")),
                 .samples = count_from(json.at("samples")),
                 .unscored = count_from(json.at("unscored")),
                 .register_reads = count_from(json.at("register_reads")),
                 .warnings = json.at("warnings").get<std::vector<std::string>>()};
    std::vector<std::string> stitchers;
    for (const SweepJson& result : json.at("results")) {
      stitchers.push_back(result.at("stitcher"));
      const RunScore& score = run.scores.emplace_back(run_score_from(result));
      if (run.unscored > run.samples || score.tally.samples() != run.samples - run.unscored)
        throw InputError("its classes do not add up to its samples");
    }
    if (run.number >= plan.runs() || stitchers != plan.stitchers ||
        count_from(json.at("seed")) != plan.seed_of(run.number) ||
        json.at("values").get<std::vector<std::string>>() !=
            plan.values_at(plan.point_of(run.number))) {
      throw InputError("it is no run of this sweep");
    }
    return run;
  });
}

std::string summary_json(const SweepSummary& summary) {
  // Row by row, since the library's tree of a large sweep is many times its text.
  std::string text = dump_line(plan_to_json(summary.plan));
  text.resize(text.rfind('}'));
  text += ",\"results\":[";
  for (const SummaryRow& row : summary.rows) {
    text += dump_line(row_to_json(summary.plan, row));
    text.back() = ',';
  }
  text.back() = ']';
  return text + "}\n";
}

}  // namespace lbrsim::validators

#include <fmt/format.h>

#include <algorithm>

#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "validators/sweep/summary.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::array<std::string_view, 4> statistic_names{"mean", "sd", "min", "max"};

bool has_axis(const SweepPlan& plan, std::string_view name) {
  return std::ranges::find(plan.axes, name, &Axis::name) != plan.axes.end();
}

std::string mean_and_deviation(const Spread& spread, std::string_view plus_minus) {
  const std::string mean = format_percent(100 * spread.mean);
  return spread.deviation ? fmt::format("{} {}{:4.1f}", mean, plus_minus, 100 * *spread.deviation)
                          : mean;
}

/// A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe is first.
/// Some split at semicolons, so what follows one of those can start a cell too.
std::string csv_cell(std::string_view raw) {
  constexpr std::string_view formula_signs = "=+-@";
  std::string text;
  bool starts_cell = true;
  for (const char letter : printable(raw)) {
    if (starts_cell && formula_signs.find(letter) != std::string_view::npos) text += '\'';
    starts_cell = letter == ';' || (starts_cell && (letter == ' ' || letter == '"'));
    text.append(letter == '"' ? 2 : 1, letter);
  }
  return text.find_first_of(",;\"") == std::string::npos ? text : '"' + text + '"';
}

std::string csv_line(std::vector<std::string> cells) {
  std::ranges::transform(cells, cells.begin(), csv_cell);
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::vector<std::string> csv_header(const SweepPlan& plan) {
  std::vector<std::string> cells{"format", "source", "scenario"};
  for (const Axis& axis : plan.axes) cells.push_back(axis.name);
  for (const char* name : {"cpu", "period"}) {
    if (!has_axis(plan, name)) cells.emplace_back(name);
  }
  cells.insert(cells.end(), {"stitcher", "seeds", "scored_samples"});
  for (const std::string_view figure : sweep_figure_names) {
    for (const std::string_view statistic : statistic_names)
      cells.push_back(fmt::format("{}_{}", figure, statistic));
  }
  cells.emplace_back("worst_function");
  return cells;
}

std::vector<std::string> csv_row(const SweepPlan& plan, const SummaryRow& row) {
  std::vector<std::string> cells{std::to_string(sweep_format), "model", plan.scenario};
  std::ranges::move(plan.values_at(row.point), std::back_inserter(cells));
  if (!has_axis(plan, "cpu")) cells.push_back(row.cpu);
  if (!has_axis(plan, "period")) cells.push_back(std::to_string(row.period));
  cells.insert(cells.end(), {row.stitcher, std::to_string(row.seeds), std::to_string(row.samples)});
  const std::size_t width = cells.size() + sweep_figure_names.size() * statistic_names.size();
  const auto number = [](double value) { return fmt::format("{:.6g}", value); };
  for (const Spread& spread : row.spreads) {
    cells.insert(cells.end(),
                 {number(spread.mean), spread.deviation ? number(*spread.deviation) : "",
                  number(spread.least), number(spread.most)});
  }
  cells.resize(width);
  cells.push_back(row.worst_function.value_or(""));
  return cells;
}

}  // namespace

std::string describe_sweep(const SweepSummary& summary) {
  const SweepPlan& plan = summary.plan;
  const SummaryRow& first = summary.rows.front();
  const auto is_constant = [&](auto member) {
    return std::ranges::all_of(summary.rows,
                               [&](const SummaryRow& row) { return row.*member == first.*member; });
  };
  std::vector<std::string> constants;
  if (!has_axis(plan, "cpu") && is_constant(&SummaryRow::cpu)) constants.push_back(first.cpu);
  if (!has_axis(plan, "period") && first.period != 0 && is_constant(&SummaryRow::period))
    constants.push_back("period " + with_separators(first.period));
  for (const Axis& axis : plan.axes) {
    if (axis.values.size() == 1) constants.push_back(axis.name + " " + axis.values.front());
  }
  std::string text = fmt::format("{} with {} from the model", counted(plan.points(), "point"),
                                 counted(plan.seeds.size(), "seed"));
  if (!constants.empty()) text += fmt::format(" ({})", fmt::join(constants, ", "));
  return printable(text);
}

Cells summary_cells(const SweepSummary& summary, std::string_view plus_minus) {
  const SweepPlan& plan = summary.plan;
  Cells lines(1);
  for (const Axis& axis : plan.axes) {
    if (axis.values.size() > 1) lines[0].push_back(printable(axis.name));
  }
  lines[0].insert(lines[0].end(), {"stitcher", "exact", "whole", "wrong", "frame recall",
                                   "profile error", "reads"});
  for (const SummaryRow& row : summary.rows) {
    std::vector<std::string>& cells = lines.emplace_back();
    const std::vector<std::string> values = plan.values_at(row.point);
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      if (plan.axes[axis].values.size() > 1) cells.push_back(printable(values[axis]));
    }
    cells.push_back(printable(row.stitcher));
    if (row.seeds > 0) {
      for (const SweepFigure figure : {SweepFigure::exact, SweepFigure::whole, SweepFigure::wrong,
                                       SweepFigure::frame_recall, SweepFigure::profile_error}) {
        cells.push_back(mean_and_deviation(row[figure], plus_minus));
      }
      cells.push_back(fmt::format("{:.1f}", row[SweepFigure::register_reads].mean));
    }
    cells.resize(lines[0].size(), "-");
  }
  return lines;
}

std::string summary_table(const SweepSummary& summary) {
  return fmt::format(
      "{}: {}\n{}reads: LBR register reads a sample\n\n{}", printable(summary.plan.scenario),
      describe_sweep(summary),
      summary.plan.seeds.size() > 1 ? "mean +- standard deviation over the seeds; " : "",
      format_table(summary_cells(summary, "+-")));
}

std::string summary_csv(const SweepSummary& summary) {
  std::string text = csv_line(csv_header(summary.plan));
  for (const SummaryRow& row : summary.rows) text += csv_line(csv_row(summary.plan, row));
  return text;
}

bool is_summary_column(std::string_view name) {
  const std::vector<std::string> columns = csv_header({});
  return name != "cpu" && name != "period" && std::ranges::find(columns, name) != columns.end();
}

}  // namespace lbrsim::validators

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "replay/export/html.hpp"
#include "validators/page/chart.hpp"
#include "validators/page/html_table.hpp"
#include "validators/page/pages.hpp"
#include "validators/sweep/summary.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::size_t max_curve_figures = 24;
constexpr std::size_t max_curve_steps = 200;
constexpr std::size_t max_page_table_rows = 2000;

/// The axis with the most numbers runs along the charts, or failing that the one with the most
/// names. Each combination of the others has a figure.
class SweepCurves {
 public:
  explicit SweepCurves(const SweepSummary& summary) : summary_(summary), plan_(summary.plan) {
    const auto longest = std::ranges::max_element(plan_.axes, {}, [](const Axis& axis) {
      return std::pair(are_numbers(axis.values), axis.values.size());
    });
    if (longest == plan_.axes.end()) return;
    along_ = *longest;
    for (auto later = longest + 1; later != plan_.axes.end(); ++later)
      point_stride_ *= later->values.size();
  }

  std::string figures() const {
    const std::uint64_t count = plan_.points() / along_.values.size();
    std::string text;
    for (std::uint64_t number = 0; number < std::min<std::uint64_t>(count, max_curve_figures);
         ++number) {
      const std::uint64_t first_point =
          number / point_stride_ * point_stride_ * along_.values.size() + number % point_stride_;
      const std::vector<Chart> charts{
          chart("Exact stacks", SweepFigure::exact, first_point),
          chart("Wrong stacks", SweepFigure::wrong, first_point),
          chart("Frame recall", SweepFigure::frame_recall, first_point)};
      text += replay::html_figure(title(first_point), "model", charts_html(charts), caption());
    }
    if (count <= max_curve_figures) return text;
    return text + replay::html_warnings(
                      {fmt::format("only {} of {} sets of curves are drawn; the CSV has them all",
                                   max_curve_figures, with_separators(count))});
  }

 private:
  std::size_t thinning() const { return (along_.values.size() - 1) / max_curve_steps + 1; }

  std::string title(std::uint64_t point) const {
    std::string text = along_.name.empty() ? "Accuracy" : "Accuracy against " + along_.name;
    const std::vector<std::string> values = plan_.values_at(point);
    for (std::size_t position = 0; position < values.size(); ++position) {
      const Axis& axis = plan_.axes[position];
      if (axis.name != along_.name && axis.values.size() > 1)
        text += fmt::format(", {} {}", axis.name, values[position]);
    }
    return text;
  }

  std::string caption() const {
    const bool has_lines = are_numbers(along_.values);
    std::string text =
        plan_.seeds.size() == 1
            ? "One seed, so the spread is not known."
            : fmt::format("{} are means over {} seeds. {} go from the least to the greatest.",
                          has_lines ? "Lines" : "Marks", with_separators(plan_.seeds.size()),
                          has_lines ? "Bands" : "Whiskers");
    if (thinning() > 1) text += fmt::format(" One value in {} is drawn.", thinning());
    return text;
  }

  Chart chart(std::string name, SweepFigure figure, std::uint64_t first_point) const {
    Chart result{
        .title = std::move(name), .step_name = along_.name, .zooms = figure == SweepFigure::wrong};
    for (const std::string& stitcher : plan_.stitchers) result.series.push_back({stitcher});
    for (std::size_t step = 0; step < along_.values.size(); step += thinning()) {
      result.steps.push_back(along_.values[step]);
      for (std::size_t stitcher = 0; stitcher < plan_.stitchers.size(); ++stitcher) {
        const SummaryRow& row = summary_.row(first_point + step * point_stride_, stitcher);
        std::optional<ChartPoint>& point = result.series[stitcher].points.emplace_back();
        if (row.seeds > 0) point = {row[figure].mean, row[figure].least, row[figure].most};
      }
    }
    return result;
  }

  const SweepSummary& summary_;
  const SweepPlan& plan_;
  Axis along_{"", {""}};
  /// From one value of that axis to its next.
  std::uint64_t point_stride_ = 1;
};

std::string sweep_table_figure(const SweepSummary& summary) {
  auto cells = summary_cells(summary, "±");
  std::string caption =
      "Mean ± standard deviation over the seeds. Reads: LBR register reads a sample, the cost of "
      "recording.";
  if (summary.rows.size() > max_page_table_rows) {
    cells.resize(1 + max_page_table_rows);
    caption +=
        fmt::format(" These are the first {} of {} rows; the CSV has them all.",
                    with_separators(max_page_table_rows), with_separators(summary.rows.size()));
  }
  return replay::html_figure("Scores", "model", html_table(cells, 1), caption);
}

}  // namespace

std::string sweep_page(const SweepSummary& summary) {
  const std::string title = "Sweep of " + summary.plan.scenario;
  return replay::html_page(title, replay::html_heading(title, describe_sweep(summary)) +
                                      replay::html_warnings(summary.warnings) +
                                      SweepCurves(summary).figures() + sweep_table_figure(summary));
}

}  // namespace lbrsim::validators

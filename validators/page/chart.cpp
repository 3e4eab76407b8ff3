#include "validators/page/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text/numbers.hpp"
#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "replay/export/html.hpp"
#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::validators {
namespace {

using replay::html_text;

struct SeriesStyle {
  std::string_view colour;
  std::string_view dashes;
  /// A path that starts from the point. Later ones are smaller, so that equal values all show.
  std::string_view marker;
};

/// Okabe and Ito's colours, in the order of the stitchers. The last is for any other resolver.
constexpr std::array<SeriesStyle, 5> series_styles{{
    {"#7b8594", "none", "m-4.5-4.5h9v9h-9z"},
    {"#e69f00", "none", "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z"},
    {"#009e73", "6 3", "m0-4.5l4.3 7.5h-8.6z"},
    {"#0060a8", "2 3", "m-2.8 0a2.8 2.8 0 1 0 5.6 0a2.8 2.8 0 1 0-5.6 0"},
    {"#cc79a7", "8 3 2 3", "m0 4.5l4.3-7.5h-8.6z"},
}};

constexpr double plot_left = 50;
constexpr double plot_right = 356;
constexpr double plot_top = 10;
constexpr double plot_bottom = 200;
constexpr double plot_inset = 14;
constexpr double label_letter_pixels = 7;
constexpr std::size_t max_marked_steps = 24;

const SeriesStyle& style_of_series(std::string_view name) {
  const auto names = replay::stitcher_names();
  const auto position = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  return series_styles.at(std::min(position, series_styles.size() - 1));
}

/// The smallest gap between neighbours, as a share of the whole span.
double tightest_gap(std::vector<double> values) {
  std::ranges::sort(values);
  double gap = values.back() - values.front();
  for (std::size_t next = 1; next < values.size(); ++next)
    gap = std::min(gap, values[next] - values[next - 1]);
  return gap / (values.back() - values.front());
}

/// Empty unless all are numbers, and some differ.
std::vector<double> numbers_in_steps(const std::vector<std::string>& steps) {
  std::vector<double> numbers;
  for (std::string_view step : steps) {
    const double whole = strip_percent_sign(step) ? 100 : 1;
    const auto count = parse_count(step);
    const auto number = count ? std::optional(static_cast<double>(*count)) : parse_real(step);
    if (!number) return {};
    numbers.push_back(*number / whole);
  }
  if (numbers.empty() || std::ranges::min(numbers) == std::ranges::max(numbers)) return {};
  return numbers;
}

/// Where the steps lie across the plot.
struct StepScale {
  explicit StepScale(const Chart& chart) : places(numbers_in_steps(chart.steps)) {
    const bool is_numeric = !places.empty();
    has_names = !is_numeric && !chart.has_ranges;
    if (!is_numeric) {
      places.resize(chart.steps.size());
      std::iota(places.begin(), places.end(), 0.0);
    } else if (std::ranges::min(places) > 0) {
      std::vector<double> logarithms(places.size());
      std::ranges::transform(places, logarithms.begin(), [](double x) { return std::log(x); });
      is_logarithmic = tightest_gap(logarithms) > 2 * tightest_gap(places);
      if (is_logarithmic) places = logarithms;
    }
    const auto [low, high] = std::ranges::minmax(places);
    column_pixels = (plot_right - plot_left) / static_cast<double>(places.size());
    const double inset = has_names ? column_pixels / 2 : plot_inset;
    for (double& place : places) {
      const double share = low == high ? 0.5 : (place - low) / (high - low);
      place = std::lerp(plot_left + inset, plot_right - inset, share);
    }
    order.resize(places.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t step) { return places[step]; });
  }

  std::vector<double> places;
  /// The steps from left to right.
  std::vector<std::size_t> order;
  bool is_logarithmic = false;
  /// Nothing lies between two names, so each has a column, in which the series stand side by side.
  bool has_names = false;
  double column_pixels = 0;
};

class ChartDrawing {
 public:
  explicit ChartDrawing(const Chart& chart) : chart_(chart), scale_(chart) {
    if (chart.zooms) top_ = zoomed_top();
    slants_labels_ =
        scale_.has_names && std::ranges::any_of(chart.steps, [&](const std::string& step) {
          return label_letter_pixels * static_cast<double>(step.size()) + 5 > scale_.column_pixels;
        });
  }

  std::string svg() const {
    std::string text =
        fmt::format(R"(<svg class="chart" viewBox="0 0 376 {}" role="img" aria-label="{}">)",
                    name_height() + 6, html_text(chart_.title + " against " + chart_.step_name));
    text += columns() + grid() + (slants_labels_ ? slanted_labels() : step_labels()) + step_name();
    for (const ChartSeries& series : chart_.series) text += scale_.has_names ? "" : lines(series);
    for (const ChartSeries& series : chart_.series) text += markers(series);
    return text + "</svg>";
  }

 private:
  double zoomed_top() const {
    double greatest = 0;
    for (const ChartSeries& series : chart_.series) {
      for (const auto& point : series.points)
        greatest = std::max(greatest, point ? point->most : 0);
    }
    for (const double top : {0.01, 0.02, 0.04, 0.08, 0.12, 0.2, 0.4, 0.6}) {
      if (greatest <= top) return top;
    }
    return 1;
  }

  double height_of(double share) const { return std::lerp(plot_bottom, plot_top, share / top_); }
  std::string at(std::size_t step, double share) const {
    return fmt::format("{:.1f} {:.1f}", scale_.places[step], height_of(share));
  }

  /// The same for one series, which is moved aside within the column of a name.
  std::string at(const ChartSeries& series, std::size_t step, double share) const {
    const auto count = static_cast<double>(chart_.series.size());
    const double from_middle =
        static_cast<double>(&series - chart_.series.data()) - (count - 1) / 2;
    const double pitch = scale_.has_names ? std::min(14.0, scale_.column_pixels / (count + 1)) : 0;
    return fmt::format("{:.1f} {:.1f}", scale_.places[step] + from_middle * pitch,
                       height_of(share));
  }
  double name_height() const { return plot_bottom + (slants_labels_ ? 86 : 36); }

  std::string columns() const {
    std::string text;
    for (std::size_t step = 1; scale_.has_names && step < scale_.places.size(); step += 2) {
      text += fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="#f4f6f8" stroke-width="{:.1f}"/>)",
                          scale_.places[step], plot_top, plot_bottom, scale_.column_pixels);
    }
    return text;
  }

  std::string grid() const {
    std::string text;
    for (int quarter = 0; quarter <= 4; ++quarter) {
      const double share = top_ * quarter / 4;
      text += fmt::format(
          R"(<path d="M{0} {1:.1f}H{2}" stroke="{3}"/><text x="{4}" y="{5:.1f}" text-anchor="end">{6:.3g}%</text>)",
          plot_left, height_of(share), plot_right, quarter == 0 ? "#9aa4b1" : "#e6eaee",
          plot_left - 6, height_of(share) + 4, 100 * share);
    }
    return text + "\n";
  }

  std::string step_labels() const {
    std::string text;
    double taken_up_to = 0;
    for (const std::size_t step : scale_.order) {
      const auto number = parse_count(chart_.steps[step]);
      const std::string label =
          number ? with_separators(*number) : replay::shortened(chart_.steps[step], 14);
      const double half = label_letter_pixels * static_cast<double>(label.size()) / 2;
      const double place = scale_.places[step];
      const double middle = std::min(place, 376 - half);
      if (middle - half < taken_up_to) continue;
      taken_up_to = middle + half + 5;
      text += fmt::format(
          R"(<path d="M{:.1f} {}v4" stroke="#9aa4b1"/><text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
          place, plot_bottom, middle, plot_bottom + 17, html_text(label));
    }
    return text;
  }

  /// A name cannot be guessed from its neighbours as a number can, so all that fit are written.
  std::string slanted_labels() const {
    std::string text;
    const auto stride = static_cast<std::size_t>(std::ceil(12 / scale_.column_pixels));
    for (std::size_t step = 0; step < scale_.places.size(); step += stride) {
      text += fmt::format(
          R"svg(<text transform="translate({:.1f} {})rotate(-45)" text-anchor="end">{}</text>)svg",
          scale_.places[step] + 3, plot_bottom + 12,
          html_text(replay::shortened(chart_.steps[step], 14)));
    }
    return text;
  }

  std::string step_name() const {
    return fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}{}</text>)",
                       (plot_left + plot_right) / 2, name_height(),
                       html_text(replay::shortened(chart_.step_name, 32)),
                       scale_.is_logarithmic ? " (logarithmic)" : "");
  }

  std::string lines(const ChartSeries& series) const {
    std::string line;
    std::string band;
    std::optional<std::pair<std::size_t, ChartPoint>> last;
    for (const std::size_t step : scale_.order) {
      const std::optional<ChartPoint>& point = series.points[step];
      if (!point) {
        last.reset();
        continue;
      }
      line += (last ? "L" : "M") + at(step, point->value);
      const bool has_spread = point->most > point->least;
      if (last && (has_spread || last->second.most > last->second.least)) {
        band += fmt::format("M{}L{} {} {}z", at(last->first, last->second.least),
                            at(last->first, last->second.most), at(step, point->most),
                            at(step, point->least));
      }
      last.emplace(step, *point);
    }
    const SeriesStyle& style = style_of_series(series.name);
    return fmt::format(
        R"(<path d="{1}" fill="{0}" opacity=".18"/>)"
        R"(<path d="{2}" fill="none" stroke="{0}" stroke-width="2" stroke-dasharray="{3}"/>)"
        "\n",
        style.colour, band, line, style.dashes);
  }

  std::string markers(const ChartSeries& series) const {
    if (!scale_.has_names && scale_.order.size() > max_marked_steps) return {};
    const SeriesStyle& style = style_of_series(series.name);
    std::string text;
    for (const std::size_t step : scale_.order) {
      const std::optional<ChartPoint>& point = series.points[step];
      if (!point) continue;
      std::string hover = fmt::format("{}, {} {}: {}", series.name, chart_.step_name,
                                      chart_.steps[step], format_percent(100 * point->value));
      if (point->most > point->least) {
        hover += fmt::format(" (from {} to {})", format_percent(100 * point->least),
                             format_percent(100 * point->most));
        text += fmt::format(R"(<path d="M{}L{}" stroke="{}"/>)", at(series, step, point->least),
                            at(series, step, point->most), style.colour);
      }
      text +=
          fmt::format(R"(<path d="M{}{}" fill="{}"><title>{}</title></path>)",
                      at(series, step, point->value), style.marker, style.colour, html_text(hover));
    }
    return text + "\n";
  }

  const Chart& chart_;
  StepScale scale_;
  double top_ = 1;
  bool slants_labels_ = false;
};

}  // namespace

bool are_numbers(const std::vector<std::string>& steps) { return !numbers_in_steps(steps).empty(); }

std::string_view series_colour(std::string_view name) { return style_of_series(name).colour; }

std::string charts_html(const std::vector<Chart>& charts) {
  std::string text = "<p class=\"legend\">";
  const bool has_lines = !StepScale(charts.front()).has_names;
  for (const ChartSeries& series : charts.front().series) {
    const SeriesStyle& style = style_of_series(series.name);
    text += fmt::format(
        R"(<span><svg width="32" height="12"><path d="M0 6h32" stroke="{0}" stroke-width="{4}" )"
        R"(stroke-dasharray="{1}"/><path d="M16 6{2}" fill="{0}"/></svg>{3}</span>)",
        style.colour, style.dashes, style.marker, html_text(series.name), has_lines ? 2 : 0);
  }
  text += "</p>\n<div class=\"panels\">";
  for (const Chart& chart : charts) {
    text += fmt::format("<div><h3>{}</h3>{}</div>\n", html_text(chart.title),
                        ChartDrawing(chart).svg());
  }
  return text + "</div>\n";
}

}  // namespace lbrsim::validators

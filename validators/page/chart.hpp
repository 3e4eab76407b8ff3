#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lbrsim::validators {

/// Shares, from 0 to 1. Without a spread, the bounds equal the value.
struct ChartPoint {
  double value = 0;
  double least = 0;
  double most = 0;
};

struct ChartSeries {
  /// A stitcher has the same colour and marker in every chart.
  std::string name;
  /// One for each step of the chart; the line breaks where one is absent.
  std::vector<std::optional<ChartPoint>> points;
};

/// Shares over common steps.
struct Chart {
  std::string title;
  std::string step_name;
  /// If all are numbers they are placed to scale, which is logarithmic where that spaces them more
  /// evenly. Otherwise they are equally spaced, and no line joins them.
  std::vector<std::string> steps;
  std::vector<ChartSeries> series;
  /// Ends the scale just above the greatest value instead of at 100%, for figures that are small.
  bool zooms = false;
  /// The steps are ranges of a number, so lines join them although they are no numbers.
  bool has_ranges = false;
};

/// Whether a chart would place these steps to scale.
bool are_numbers(const std::vector<std::string>& steps);

/// A row of charts that have the same series, under one legend.
std::string charts_html(const std::vector<Chart>& charts);

std::string_view series_colour(std::string_view name);

}  // namespace lbrsim::validators

#include <fmt/core.h>

#include <algorithm>

#include "base/text/table.hpp"
#include "replay/export/html.hpp"
#include "validators/page/pages.hpp"
#include "validators/score/flame_comparison.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::size_t picture_margin = 20;
constexpr std::size_t picture_panel_width = 300;
constexpr std::size_t picture_panel_height = 230;
constexpr std::size_t picture_case_height = picture_panel_height + 90;
constexpr std::size_t picture_legend_step = 104;

std::string picture_text(std::size_t x, std::size_t y, std::string_view text,
                         bool is_title = false) {
  return fmt::format(
      "<text x=\"{}\" y=\"{}\" {}>{}</text>\n", x, y,
      is_title ? R"(font-size="15" font-weight="bold" fill="#1c2430")" : R"(fill="#566273")",
      replay::html_text(text));
}

std::string picture_panel(std::size_t column, const replay::FlameGraph& graph, std::size_t rows,
                          std::string_view title, std::string_view figures) {
  const std::size_t left = picture_margin + column * (picture_panel_width + picture_margin);
  // Rows overlap a little, or seams would show between them at this size.
  return picture_text(left, 28, replay::shortened(title, 28), true) +
         picture_text(left, 46, figures) +
         fmt::format(R"(<svg x="{}" y="56" width="{}" height="{}" viewBox="0 0 {} {}" )"
                     R"(preserveAspectRatio="none" stroke-width="{}">{}</svg>)"
                     "\n",
                     left, picture_panel_width, picture_panel_height, graph.width_pixels,
                     rows * replay::flame_row_pixels, rows > 40 ? 22 : 15,
                     flame_shapes(graph, rows));
}

replay::FlameGraph without_tones(replay::FlameGraph graph) {
  for (auto& row : graph.rows) {
    for (replay::FlameGraph::Box& box : row) {
      const std::uint64_t weight = box.weights.total();
      box.weights = {};
      box.weights.by_tone[index(replay::Tone::plain)] = weight;
    }
  }
  return graph;
}

std::string picture_row(const Results& results) {
  std::string text =
      picture_text(picture_margin, picture_case_height - 14,
                   replay::shortened(results.info.name, 24) + ": " + describe_samples(results));
  std::size_t rows = 1;
  for (const Score& score : results.scores) {
    if (score.flames) rows = std::max(rows, score.flames->rows());
  }
  std::size_t column = 0;
  for (const Score& score : results.scores) {
    if (!score.flames) continue;
    if (column == 0) {
      text += picture_panel(column++, without_tones(score.flames->truth), rows, "The truth",
                            "the stacks that the program had");
    }
    const Tally& tally = score.tally;
    text += picture_panel(
        column++, score.flames->answers, rows, score.stitcher,
        fmt::format("{} of stacks exact, {} wrong", format_share(tally.exact, tally.samples()),
                    format_share(tally.wrong, tally.samples())));
  }
  return text;
}

std::string picture_legend(std::size_t top) {
  using replay::Tone;
  std::string text;
  std::size_t left = picture_margin;
  for (const Tone tone :
       {Tone::recorded, Tone::stitched, Tone::inferred, Tone::wrong, Tone::missing}) {
    text += fmt::format(R"(<rect x="{}" y="{}" width="12" height="12" rx="2" fill="{}"/>)", left,
                        top, colour_of(tone));
    text += picture_text(left + 18, top + 11, tone == Tone::missing ? "cut off" : name_of(tone));
    left += picture_legend_step;
  }
  return text;
}

}  // namespace

std::string results_picture(const std::vector<Results>& cases) {
  std::string body;
  std::size_t columns = 2;
  std::size_t top = 0;
  for (const Results& results : cases) {
    columns = std::max(columns, 1 + results.scores.size());
    body += fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", top, picture_row(results));
    top += picture_case_height;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif" font-size="12">)"
      "\n<rect width=\"{0}\" height=\"{1}\" rx=\"8\" fill=\"#fff\"/>\n{2}{3}</svg>\n",
      picture_margin + columns * (picture_panel_width + picture_margin), top + 26, body,
      picture_legend(top - 2));
}

}  // namespace lbrsim::validators

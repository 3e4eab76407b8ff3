#include "replay/export/flame_graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/text/percent.hpp"
#include "replay/export/html.hpp"

namespace lbrsim::replay {
namespace {

struct ToneStyle {
  std::string_view name;
  std::string_view colour;
  std::string_view meaning;
};

/// After Okabe and Ito's palette. The tones also differ in lightness, and black text reads on all.
constexpr std::array<ToneStyle, tone_count> tone_styles{{
    {"recorded", "#8ecaf0", "recorded: in the sample itself"},
    {"stitched", "#3189c9", "stitched: from an earlier ring"},
    {"inferred", "#f3cf4a", "inferred: from other evidence"},
    {"wrong", "#d5500a", "wrong"},
    {"missing", "#dcdcdc", "missing"},
    {"plain", "#a3adb8", "not rated"},
}};

constexpr double letter_pixels = 6.7;
/// Names and hover texts are most of a page's bytes, so only the widest boxes get them.
constexpr std::size_t max_described_boxes = 1000;
constexpr std::size_t max_rows_unsqueezed = 45;

/// To a tenth, without a needless ".0".
std::string coordinate(double pixels) { return fmt::format("{:g}", std::round(pixels * 10) / 10); }

/// One tone's part of a graph as one path of thick lines. Each takes a few bytes, being relative to
/// the last, and across in whole tenths of a pixel.
class TonePath {
 public:
  void add(std::size_t y, double left_pixels, double right_pixels) {
    const long left = std::lround(10 * left_pixels);
    if (y != y_ || left > right_ + 2) {
      flush();
      y_ = y;
      left_ = left;
    }
    right_ = std::lround(10 * right_pixels);
  }

  std::string finish() {
    flush();
    return std::move(text_);
  }

 private:
  void flush() {
    if (right_ == left_) return;
    text_ += y_ == pen_y_ ? fmt::format("m{} 0h{}", left_ - pen_x_, right_ - left_)
                          : fmt::format("M{} {}h{}", left_, y_, right_ - left_);
    pen_x_ = right_;
    pen_y_ = y_;
  }

  std::string text_;
  long pen_x_ = 0;
  std::size_t pen_y_ = 0;
  // The line that is still growing.
  std::size_t y_ = 0;
  long left_ = 0;
  long right_ = 0;
};

std::size_t top_of_row(std::size_t row, std::size_t rows) {
  return (rows - 1 - row) * flame_row_pixels;
}

std::string flame_share_text(std::uint64_t part, std::uint64_t whole) {
  const double percentage = percent(part, whole);
  if (part != whole && percentage >= 99.95) return ">99.9%";
  return percentage < 0.01 ? "<0.01%" : fmt::format("{:.3g}%", percentage);
}

std::string hover_text(const FlameGraph& graph, const FlameGraph::Box& box) {
  const std::uint64_t weight = box.weights.total();
  std::string text = flame_share_text(weight, graph.total) + " of all";
  const char* separator = "; ";
  for (std::size_t tone = 0; tone < index(Tone::plain); ++tone) {
    const std::uint64_t part = box.weights.by_tone.at(tone);
    if (part == 0) continue;
    text += std::exchange(separator, ", ");
    if (part != weight) text += flame_share_text(part, weight) + " ";
    text += tone_styles.at(tone).name;
  }
  return html_text(box.name) + "\n" + html_text(text);
}

/// Boxes of this weight or less get no name and no hover text.
std::uint64_t undescribed_weight(const FlameGraph& graph) {
  std::vector<std::uint64_t> weights;
  for (const auto& row : graph.rows) {
    for (const FlameGraph::Box& box : row) {
      if (!box.name.empty()) weights.push_back(box.weights.total());
    }
  }
  if (weights.size() <= max_described_boxes) return 0;
  const auto first_left_out = weights.begin() + max_described_boxes;
  std::ranges::nth_element(weights, first_left_out, std::greater());
  return *first_left_out;
}

std::string describe_box(const FlameGraph& graph, const FlameGraph::Box& box, std::size_t top) {
  const double left = graph.pixels(box.start);
  const double width = graph.pixels(box.weights.total());
  std::string text = fmt::format(
      R"(<rect x="{}" y="{}" width="{}" height="{}"><title>{}</title></rect>)", coordinate(left),
      top, coordinate(width), flame_row_pixels, hover_text(graph, box));
  const auto letters = static_cast<std::size_t>(std::max(0.0, width - 5) / letter_pixels);
  if (letters >= 3) {
    text += fmt::format(R"(<text x="{}" y="{}">{}</text>)", coordinate(left + 3), top + 12,
                        html_text(shortened(box.name, letters)));
  }
  return text + "\n";
}

}  // namespace

Tone tone_of(Origin origin) {
  if (origin == Origin::stitched) return Tone::stitched;
  return origin == Origin::inferred ? Tone::inferred : Tone::recorded;
}

std::string_view name_of(Tone tone) { return tone_styles.at(index(tone)).name; }
std::string_view colour_of(Tone tone) { return tone_styles.at(index(tone)).colour; }
std::string_view meaning_of(Tone tone) { return tone_styles.at(index(tone)).meaning; }

std::string flame_shapes(const FlameGraph& graph, std::size_t rows) {
  std::array<TonePath, tone_count> paths;
  for (std::size_t row = 0; row < graph.rows.size(); ++row) {
    const std::size_t middle = top_of_row(row, rows) + flame_row_pixels / 2;
    for (const FlameGraph::Box& box : graph.rows[row]) {
      // A gap sets a box off from its neighbour, if the box can spare it.
      const double width = graph.pixels(box.weights.total());
      const double scale = !box.name.empty() && width >= 4 ? (width - 0.7) / width : 1;
      double left = graph.pixels(box.start);
      for (std::size_t tone = 0; tone < tone_count; ++tone) {
        const double part = scale * graph.pixels(box.weights.by_tone.at(tone));
        if (part > 0) paths.at(tone).add(middle, left, left + part);
        left += part;
      }
    }
  }
  std::string text;
  for (std::size_t tone = 0; tone < tone_count; ++tone) {
    const std::string lines = paths.at(tone).finish();
    if (lines.empty()) continue;
    text += fmt::format("<path transform=\"scale(.1 1)\" stroke=\"{}\" d=\"{}\"/>\n",
                        tone_styles.at(tone).colour, lines);
  }
  return text;
}

std::string flame_svg(const FlameGraph& graph, std::size_t rows, std::string_view label) {
  std::string text =
      fmt::format(R"(<svg class="flame" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" )"
                  R"(aria-label="{}" font-family="monospace" font-size="11">)"
                  "\n<g class=\"frames\" stroke-width=\"{}\">{}</g>\n",
                  graph.width_pixels, std::max<std::size_t>(rows, 1) * flame_row_pixels,
                  html_text(label), flame_row_pixels - 1, flame_shapes(graph, rows));
  const std::uint64_t too_light = undescribed_weight(graph);
  for (std::size_t row = 0; row < graph.rows.size(); ++row) {
    for (const FlameGraph::Box& box : graph.rows[row]) {
      if (!box.name.empty() && box.weights.total() > too_light)
        text += describe_box(graph, box, top_of_row(row, rows));
    }
  }
  return text + "</svg>";
}

std::string flame_legend(std::initializer_list<Tone> tones) {
  std::string text = "<p class=\"legend\">";
  for (const Tone tone : tones) text += legend_entry(colour_of(tone), meaning_of(tone));
  return text + "</p>\n";
}

std::string flame_squeeze_switch(std::size_t rows, std::string_view id, bool starts_squeezed) {
  if (rows <= max_rows_unsqueezed) return {};
  return fmt::format(R"(<input class="squeeze" type="checkbox" id="{0}"{1}>)"
                     R"(<label for="{0}">Fit to the screen, without names</label>)",
                     html_text(id), starts_squeezed ? " checked" : "");
}

std::string flame_caption(const std::vector<const FlameGraph*>& graphs) {
  std::string text =
      "Callers are below their callees. Width is the share of the sampled periods, and a box of "
      "several colours is divided by their shares. Point at a box for its figures.";
  if (std::ranges::any_of(graphs, &FlameGraph::has_narrow_frames)) {
    text +=
        " Frames narrower than a pixel are drawn together without names, or left out if they "
        "stand alone.";
  }
  if (std::ranges::any_of(graphs,
                          [](const FlameGraph* graph) { return undescribed_weight(*graph) > 0; }))
    text += fmt::format(" At most the {} widest boxes of a graph are named.", max_described_boxes);
  if (std::ranges::any_of(graphs, &FlameGraph::has_folded_frames))
    text += " The middle of a long stack that never branches is folded into one row.";
  if (std::ranges::any_of(graphs, &FlameGraph::is_cut_off))
    text += fmt::format(" Frames above row {} are left out.", FlameGraph::max_rows);
  return text;
}

}  // namespace lbrsim::replay

#include "validators/page/flames_figure.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/table.hpp"
#include "replay/export/html.hpp"
#include "validators/score/flame_comparison.hpp"

namespace lbrsim::validators {
namespace {

replay::FlameView flame_view_of(const Score& score) {
  const Tally& tally = score.tally;
  return {.name = score.stitcher,
          .answer_note = fmt::format("{} of all stacks whole, {} wrong",
                                     format_share(tally.whole, tally.samples()),
                                     format_share(tally.wrong, tally.samples())),
          .truth_note = "the stitcher found " + format_percent(100 * tally.function_recall()) +
                        " of its calls",
          .stacks = &score.flames->stacks,
          .misattributions = score.flames->misattributions};
}

std::string still_view(const Score& score) {
  const replay::FlameView view = flame_view_of(score);
  const std::size_t rows = score.flames->rows();
  return fmt::format(
      R"(<section class="view"><div class="panels"><h3>The truth <span>{}</span></h3>)"
      R"(<h3>{} <span>{}</span></h3></div>)"
      R"(<div class="tall"><div class="panels">{}{}</div></div></section>)"
      "\n",
      replay::html_text(view.truth_note), replay::html_text(view.name),
      replay::html_text(view.answer_note), flame_svg(score.flames->truth, rows, "The true stacks"),
      flame_svg(score.flames->answers, rows, "The stacks from " + score.stitcher));
}

/// For a reader without scripts. Each radio button shows the view after it.
std::string still_views(const std::vector<const Score*>& drawn, std::size_t case_number) {
  using replay::Tone;
  std::vector<const replay::FlameGraph*> graphs;
  std::size_t rows = 0;
  for (const Score* score : drawn) {
    graphs.insert(graphs.end(), {&score->flames->truth, &score->flames->answers});
    rows = std::max(rows, score->flames->rows());
  }
  std::string tabs =
      replay::flame_squeeze_switch(rows, fmt::format("squeeze{}", case_number), false) +
      replay::flame_legend(
          {Tone::recorded, Tone::stitched, Tone::inferred, Tone::wrong, Tone::missing});
  for (std::size_t position = 0; position < drawn.size(); ++position) {
    tabs += fmt::format(R"(<input class="tab" type="radio" name="case{0}" id="case{0}-{1}"{2}>)"
                        R"(<label for="case{0}-{1}">{3}</label>)",
                        case_number, position, position + 1 == drawn.size() ? " checked" : "",
                        replay::html_text(drawn[position]->stitcher));
    tabs += still_view(*drawn[position]);
  }
  return fmt::format(R"(<div class="tabs">{}</div><p class="note">{}</p>)", tabs,
                     replay::html_text(flame_caption(graphs)));
}

}  // namespace

std::string flames_figure(const Results& results, std::size_t case_number) {
  std::vector<const Score*> drawn;
  std::vector<replay::FlameView> views;
  for (const Score& score : results.scores) {
    if (!score.flames) continue;
    drawn.push_back(&score);
    views.push_back(flame_view_of(score));
  }
  if (drawn.empty()) return {};
  return replay::html_figure(
      "True and resolved stacks", results.info.source,
      flame_viewer(views, still_views(drawn, case_number)),
      "Both graphs have the same samples, and width is the share of their periods. The truth is "
      "coloured by what the answer made of each frame. Every frame from the first false one "
      "outwards counts as wrong, or inwards if it is beyond a gap.");
}

}  // namespace lbrsim::validators

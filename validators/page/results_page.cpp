#include <fmt/format.h>

#include <algorithm>

#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "replay/export/flame_viewer.hpp"
#include "replay/export/html.hpp"
#include "validators/page/chart.hpp"
#include "validators/page/flames_figure.hpp"
#include "validators/page/html_table.hpp"
#include "validators/page/pages.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

using replay::Tone;

constexpr std::string_view exact_colour = "#0060a8";

std::string bar_part(std::string_view colour, double percentage) {
  return fmt::format(R"(<i style="background:{};width:{:.2f}%"></i>)", colour, percentage);
}

std::string class_bar(const Tally& tally) {
  const std::uint64_t all = tally.samples();
  return fmt::format(R"(<div class="bar">{}{}{}</div>)",
                     bar_part(exact_colour, percent(tally.exact, all)),
                     bar_part(colour_of(Tone::missing), percent(tally.truncated, all)),
                     bar_part(colour_of(Tone::wrong), percent(tally.wrong, all)));
}

std::string scores_figure(const Results& results) {
  std::vector<std::string> bars;
  bars.reserve(results.scores.size());
  for (const Score& score : results.scores) bars.push_back(class_bar(score.tally));
  const std::string legend =
      fmt::format(R"(<p class="legend">{}{}{}</p>)",
                  replay::legend_entry(exact_colour, "exact: equal to the truth"),
                  replay::legend_entry(colour_of(Tone::missing), "truncated: right, but short"),
                  replay::legend_entry(colour_of(Tone::wrong), "wrong: makes a false claim"));
  std::string remarks;
  for (const std::string& remark : score_remarks(results.scores))
    remarks += "<p>" + replay::html_text(remark) + "</p>";
  return replay::html_figure(
      "Scores", results.info.source,
      legend + html_table(stitcher_cells(results.scores), 2, bars) + remarks,
      "Shares of the scored samples. Whole: every function is right, though a call site may be "
      "guessed. Wrong in LBR: the ring itself had the first false frame. False complete: claimed "
      "whole, but not so. Frame recall: the true call sites found, from the leaf outwards. "
      "Function recall: the true callers found, on both sides of a gap. Profile error: the largest "
      "error in a function's inclusive share, which the worst function has.");
}

std::string depth_figure(const Results& results) {
  std::vector<Chart> charts{{.title = "Exact stacks"},
                            {.title = "Wrong stacks", .zooms = true},
                            {.title = "Frame recall"}};
  std::vector<std::string> counts;
  for (const DepthBand& band : results.scores.front().by_depth) {
    const std::string depths = fmt::format("{}-{}", band.least, band.most);
    for (Chart& chart : charts) chart.steps.push_back(depths);
    counts.push_back(fmt::format("{} at {}", with_separators(band.tally.samples()), depths));
  }
  for (Chart& chart : charts) {
    chart.step_name = "true depth";
    chart.has_ranges = true;
  }
  for (const Score& score : results.scores) {
    for (Chart& chart : charts) chart.series.push_back({score.stitcher});
    const auto add = [&](std::size_t chart, double share) {
      charts[chart].series.back().points.emplace_back(ChartPoint{share, share, share});
    };
    for (const DepthBand& band : score.by_depth) {
      add(0, percent(band.tally.exact, band.tally.samples()) / 100);
      add(1, percent(band.tally.wrong, band.tally.samples()) / 100);
      add(2, band.tally.frame_recall());
    }
  }
  return replay::html_figure("Accuracy against depth", results.info.source, charts_html(charts),
                             fmt::format("Samples: {}.", fmt::join(counts, "; ")));
}

template <typename Measure>
std::string cost_panel(const Results& results, const std::string& title, std::string_view unit,
                       Measure measure) {
  double greatest = 0;
  for (const Score& score : results.scores) greatest = std::max(greatest, measure(score.cost));
  Cells rows{{"stitcher", title}};
  std::vector<std::string> bars;
  for (const Score& score : results.scores) {
    if (score.cost.cpu_seconds <= 0) continue;
    const double amount = measure(score.cost);
    rows.push_back({score.stitcher, fmt::format("{:.1f} {}", amount, unit)});
    bars.push_back(fmt::format(
        R"(<div class="bar" style="min-width:20vw">{}</div>)",
        bar_part(series_colour(score.stitcher), amount > 0 ? 100 * amount / greatest : 0)));
  }
  return html_table(rows, 1, bars);
}

std::string cost_figure(const Results& results) {
  const auto is_measured = [](const Score& score) { return score.cost.cpu_seconds > 0; };
  if (std::ranges::none_of(results.scores, is_measured)) return {};
  const auto samples = static_cast<double>(results.samples);
  const std::string panels =
      cost_panel(results, "CPU time a sample", "µs",
                 [&](const Cost& cost) { return 1e6 * cost.cpu_seconds / samples; }) +
      cost_panel(results, "peak memory", "MB",
                 [](const Cost& cost) { return static_cast<double>(cost.peak_bytes) / 1e6; });
  std::string caption =
      "Resolving every sample, symbols included, measured once on the machine that made this page.";
  if (results.info.register_reads > 0) {
    caption += fmt::format(" Recording took {:.1f} reads of the modelled LBR's registers a sample.",
                           static_cast<double>(results.info.register_reads) / samples);
  }
  return replay::html_figure("Cost", results.info.source,
                             "<div class=\"panels\">" + panels + "</div>", caption);
}

std::string case_section(const Results& results, std::size_t case_number) {
  std::string text = replay::html_heading(results.info.name, describe_samples(results));
  if (!results.scores.empty() && results.samples > results.unscored) {
    text += flames_figure(results, case_number) + scores_figure(results) + depth_figure(results) +
            cost_figure(results);
  } else if (results.loop_scores.empty() && !results.folded && !results.branch_profile) {
    text += replay::html_warnings({"no stack was scored"});
  }
  if (results.folded) {
    text += replay::html_figure("Folded stacks", results.info.source,
                                html_table(folded_cells(*results.folded), 2),
                                "They do not say which sample is which, so they have few scores.");
  }
  if (const auto& profile = results.branch_profile) {
    text +=
        replay::html_figure("Branch profile", results.info.source,
                            html_table(branch_profile_cells(*profile), 2) +
                                html_table(thinned_profile_cells(*profile, results.info.period), 2),
                            "The sampled branches against the exact counts, and the same with "
                            "fewer samples or entries.");
  }
  if (!results.loop_scores.empty()) {
    text += replay::html_figure("Loop filters", results.info.source,
                                html_table(loop_cells(results.loop_scores), 2),
                                "Shares of the loops that the samples show at least twice over.");
  }
  return text + replay::html_warnings(results.warnings());
}

}  // namespace

std::string results_page(const std::vector<Results>& cases) {
  std::string body;
  for (std::size_t number = 0; number < cases.size(); ++number)
    body += case_section(cases[number], number);
  const bool has_flames = std::ranges::any_of(cases, [](const Results& results) {
    return std::ranges::any_of(results.scores,
                               [](const Score& score) { return score.flames != nullptr; });
  });
  return (has_flames ? replay::flame_viewer_page : replay::html_page)(
      cases.size() == 1 ? cases.front().info.name : fmt::format("{} cases", cases.size()), body);
}

}  // namespace lbrsim::validators

#include <fmt/format.h>

#include <algorithm>

#include "base/text/percent.hpp"
#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

std::string heading(const Results& results) {
  const sim::CaseInfo& info = results.info;
  std::string text = printable(info.name) + ": " + describe_samples(results);
  if (info.register_reads > 0 && results.samples > 0) {
    text += fmt::format(
        "\nrecording cost: {:.1f} register reads a sample",
        static_cast<double>(info.register_reads) / static_cast<double>(results.samples));
  }
  return text + "\n";
}

std::string depth_table(const std::vector<Score>& scores) {
  Cells rows{{"", ""}, {"true depth", "samples"}};
  for (const DepthBand& band : scores.front().by_depth) {
    rows.push_back(
        {fmt::format("{}-{}", band.least, band.most), with_separators(band.tally.samples())});
  }
  for (const Score& score : scores) {
    rows[0].insert(rows[0].end(), {"  " + printable(score.stitcher), "", ""});
    rows[1].insert(rows[1].end(), {"exact", "wrong", "recall"});
    for (std::size_t band = 0; band < score.by_depth.size(); ++band) {
      const Tally& tally = score.by_depth[band].tally;
      auto& row = rows.at(band + 2);
      row.insert(row.end(), {format_share(tally.exact, tally.samples()),
                             format_share(tally.wrong, tally.samples()),
                             format_percent(100 * tally.frame_recall())});
    }
  }
  return format_table(rows);
}

}  // namespace

std::vector<std::string> score_remarks(const std::vector<Score>& scores) {
  std::vector<std::string> remarks;
  for (const Score& score : scores) {
    std::vector<std::string> parts;
    const auto mention = [&](std::uint64_t samples, std::string_view fault) {
      if (samples > 0) parts.push_back(fmt::format("{} {}", counted(samples, "sample"), fault));
    };
    mention(score.wrong_leaf, "with the wrong leaf");
    mention(score.wrong_name, "with a wrong name");
    mention(score.missing, "missing");
    mention(score.repeated, "repeated");
    if (score.worst_function) parts.push_back("worst function " + *score.worst_function);
    if (!parts.empty())
      remarks.push_back(fmt::format("{}: {}", printable(score.stitcher), fmt::join(parts, ", ")));
  }
  return remarks;
}

std::vector<std::string> doubts_about(const Score& score) {
  std::vector<std::string> doubts;
  if (score.undecided > 0) {
    doubts.push_back(fmt::format(
        "cannot tell whether some address, name or file in {} is right, since the code or the "
        "symbols at hand do not show it; it counts as right",
        counted(score.undecided, "answer")));
  }
  if (score.without_leaf > 0)
    doubts.emplace_back("an answer without 'ip' or 'symbol' is taken to have the right leaf");
  if (score.uncertain > 0) {
    doubts.push_back(
        fmt::format("cannot tell which stack is whose among {}, since they share their printed "
                    "time; print nanoseconds, as with 'perf script --ns'",
                    counted(score.uncertain, "sample")));
  }
  return doubts;
}

std::vector<Score> Results::all_scores() const {
  std::vector<Score> all = scores;
  if (folded) all.push_back(*folded);
  return all;
}

std::vector<std::string> Results::warnings() const {
  std::vector<std::string> all;
  for (const Score& score : all_scores()) {
    for (const std::string& warning : score.warnings) {
      if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
    }
    for (const std::string& doubt : doubts_about(score))
      all.push_back(printable(score.stitcher) + ": " + doubt);
  }
  if (branch_profile) {
    for (const std::string& warning : branch_profile->warnings) {
      if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
    }
  }
  constexpr double many_unscored_percent = 5;
  if (!info.unscored_causes.empty() && percent(unscored, samples) > many_unscored_percent) {
    const auto commonest = std::ranges::max_element(info.unscored_causes, {},
                                                    [](const auto& cause) { return cause.second; });
    all.push_back(fmt::format(
        "{} of the samples have no truth, mostly because {}; the scores describe only the rest",
        format_share(unscored, samples), commonest->first));
  }
  return all;
}

std::string describe_samples(const Results& results) {
  const sim::CaseInfo& info = results.info;
  std::string text =
      printable(fmt::format("{} from the {} ({}", counted(results.samples, "sample"),
                            info.source == "decoded" ? "decoded trace" : info.source, info.cpu));
  if (info.source != "hardware") text += fmt::format(", seed {}", info.seed);
  if (info.period != 0) text += ", period " + with_separators(info.period);
  if (info.counts_branches) text += " branches";
  text += ")";
  if (results.unscored > 0) text += fmt::format(", {} unscored", with_separators(results.unscored));
  return text;
}

Cells stitcher_cells(const std::vector<Score>& scores) {
  Cells rows{
      {"", "", "", "", "", "wrong", "false", "frame", "function", "profile", "", "CPU", "peak"},
      {"stitcher", "exact", "whole", "truncated", "wrong", "in LBR", "complete", "recall", "recall",
       "error", "deepest", "time", "memory"}};
  for (const Score& score : scores) {
    const Tally& tally = score.tally;
    const std::uint64_t all = tally.samples();
    const bool has_cost = score.cost.cpu_seconds > 0;
    rows.push_back(
        {printable(score.stitcher), format_share(tally.exact, all), format_share(tally.whole, all),
         format_share(tally.truncated, all), format_share(tally.wrong, all),
         format_share(score.wrong_in_lbr, all), format_share(score.false_complete, all),
         format_percent(100 * tally.frame_recall()), format_percent(100 * tally.function_recall()),
         format_percent(100 * score.profile_error), with_separators(score.deepest),
         has_cost ? fmt::format("{:.0f} ms", 1e3 * score.cost.cpu_seconds) : "-",
         has_cost ? fmt::format("{:.1f} MB", static_cast<double>(score.cost.peak_bytes) / 1e6)
                  : "-"});
  }
  return rows;
}

Cells folded_cells(const Score& score) {
  return {{"", "", "", "profile", "worst", ""},
          {"folded stacks", "missing", "repeated", "error", "function", "deepest"},
          {printable(score.stitcher), format_share(score.missing, score.samples),
           format_share(score.repeated, score.samples), format_percent(100 * score.profile_error),
           score.worst_function.value_or("-"), with_separators(score.deepest)}};
}

Cells loop_cells(const std::vector<LoopScore>& scores) {
  Cells rows{{"", "", "", "partly", "", "right", "cycles", "mispredictions"},
             {"loop filter", "loops", "missed", "collapsed", "collapsed", "count", "kept", "kept"}};
  const auto kept = [](std::optional<double> value) {
    return value ? format_percent(100 * *value) : "-";
  };
  for (const LoopScore& score : scores) {
    rows.push_back(
        {score.filter, with_separators(score.loops), format_share(score.missed, score.loops),
         format_share(score.partly_collapsed, score.loops),
         format_share(score.collapsed, score.loops), format_share(score.right_count, score.loops),
         kept(score.cycles_kept), kept(score.mispredictions_kept)});
  }
  return rows;
}

std::string results_table(const Results& results) {
  std::string text = heading(results);
  for (const auto& [cause, count] : results.info.unscored_causes)
    text += fmt::format("{} unscored: {}\n", counted(count, "sample"), printable(cause));
  if (!results.scores.empty() && results.samples > results.unscored) {
    text += "\n" + format_table(stitcher_cells(results.scores)) + "\n";
    const std::vector<std::string> remarks = score_remarks(results.scores);
    if (!remarks.empty()) text += fmt::format("{}\n\n", fmt::join(remarks, "\n"));
    text += depth_table(results.scores);
  }
  if (results.folded) text += "\n" + format_table(folded_cells(*results.folded));
  if (const auto& profile = results.branch_profile) {
    text += "\n" + format_table(branch_profile_cells(*profile));
    if (profile->entries > 0)
      text += "\n" + format_table(thinned_profile_cells(*profile, results.info.period));
  }
  if (!results.loop_scores.empty()) text += "\n" + format_table(loop_cells(results.loop_scores));
  return text;
}

}  // namespace lbrsim::validators

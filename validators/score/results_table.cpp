#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text/percent.hpp"
#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

std::string heading(const Results& results, bool in_detail) {
  const sim::CaseInfo& info = results.info;
  std::string text = printable(info.name) + ": " + describe_samples(results);
  if (in_detail && info.register_reads > 0 && results.samples > 0) {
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

std::string_view meaning_of(const Score& score) {
  static const std::map<std::string_view, std::string_view> meanings{
      {"none", "the stacks as recorded"},
      {"fp", "the frame pointers as recorded"},
      {"dwarf", "the stack copies as recorded"},
      {"perf", "what perf --stitch-lbr does"},
      {"safe", "adds only what is all but certain"},
      {"best", "adds what is likely"}};
  const auto found = meanings.find(score.stitcher);
  return found == meanings.end() || score.is_of_other_tool ? "" : found->second;
}

std::string brief_table(const Results& results) {
  Cells rows{{"", "whole", "partial", "wrong", results.held_out ? "hidden calls" : "calls"},
             {"stitcher", "stacks", "stacks", "stacks", "found"}};
  for (const Score& score : results.scores) {
    const Tally& tally = score.tally;
    const std::uint64_t all = tally.samples();
    rows.push_back({printable(score.stitcher), format_share(tally.whole, all),
                    format_share(all - tally.whole - tally.wrong, all),
                    format_share(tally.wrong, all),
                    results.held_out ? format_share(score.found_calls, score.hidden_calls)
                                     : format_percent(100 * tally.function_recall())});
  }
  const std::string table = format_table(rows);
  std::string text;
  std::size_t row = 0;
  for (const auto part :
       std::string_view(table).substr(0, table.size() - 1) | std::views::split('\n')) {
    const std::string_view line(part.begin(), part.end());
    const std::string_view meaning = row < 2 ? "" : meaning_of(results.scores.at(row - 2));
    text += fmt::format("{}{}{}\n", line, meaning.empty() ? "" : "   ", meaning);
    ++row;
  }
  return text;
}

std::string detailed_tables(const std::vector<Score>& scores) {
  std::string text = format_table(stitcher_cells(scores)) + "\n";
  const std::vector<std::string> remarks = score_remarks(scores);
  if (!remarks.empty()) text += fmt::format("{}\n\n", fmt::join(remarks, "\n"));
  return text + depth_table(scores);
}

/// The faults of another tool that the small table does not tell apart.
std::string outside_remarks(const std::vector<Score>& scores) {
  std::vector<Score> outside;
  std::ranges::copy_if(scores, std::back_inserter(outside), &Score::is_of_other_tool);
  std::string text;
  for (const std::string& remark : score_remarks(outside)) text += remark + "\n";
  return text;
}

std::string held_out_caveat(const HeldOutPart& part) {
  if (!part.kept_calls) {
    return "Each of these anchors was cut to the length of the sample before it. That is close to "
           "the real task,\nbut they have no stale entries, and the stitchers had only half of the "
           "anchors to learn from.\n";
  }
  return fmt::format(
      "This is no truth: a stack counts as whole here if it has every call that was recorded. "
      "Calls that\nthe recording has lost are further out and never seen, so the real task is "
      "harder; stale entries that\nfit the code pass for right. As recorded, {} of the {} do not "
      "reach their root.\n",
      format_share(part.cut_samples, part.capture_samples), counted(part.capture_samples, "stack"));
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
    for (std::string warning : score.warnings) {
      // The other stitchers have stitched.
      if (warning.starts_with("not stitched")) warning.insert(0, printable(score.stitcher) + ": ");
      if (std::ranges::find(all, warning) == all.end()) all.push_back(std::move(warning));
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
  if (const auto& part = results.held_out) {
    return part->kept_calls ? fmt::format("held out: all but the inner {} of {}",
                                          counted(*part->kept_calls, "call"),
                                          counted(results.samples, "longer stack"))
                            : "held out: " + counted(results.samples, "anchor");
  }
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

std::string results_table(const Results& results, bool in_detail) {
  std::string text = heading(results, in_detail);
  for (const auto& [cause, count] : results.info.unscored_causes)
    text += fmt::format("{} unscored: {}\n", counted(count, "sample"), printable(cause));
  if (!results.scores.empty() && results.samples > results.unscored) {
    text += "\n" + (in_detail ? detailed_tables(results.scores)
                              : brief_table(results) + outside_remarks(results.scores));
    if (results.held_out) text += "\n" + held_out_caveat(*results.held_out);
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

#include "validators/score/recording_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"
#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::string_view comparison_legend =
    "whole:  samples whose stack has every function, from the leaf to the root\n"
    "wrong:  samples whose stack has anything false\n"
    "recall: the share of all true callers that were found\n";

const Score* score_with(const std::string& stitcher, const ComparedRecording& recording) {
  const std::vector<Score>& scores = recording.results.scores;
  const auto found = std::ranges::find(scores, stitcher, stitcher_behind);
  return found == scores.end() ? nullptr : &*found;
}

/// Three figures that stand together under their stitcher's name, however long that is.
std::string side_by_side(std::string_view whole, std::string_view wrong, std::string_view recall) {
  return fmt::format(" {:>6} {:>6} {:>6}", whole, wrong, recall);
}

std::string comparison_cell(const Score* score) {
  if (score == nullptr || score->tally.samples() == 0) return side_by_side("-", "-", "-");
  const Tally& tally = score->tally;
  return side_by_side(format_share(tally.whole, tally.samples()),
                      format_share(tally.wrong, tally.samples()),
                      format_percent(100 * tally.function_recall()));
}

Cells comparison_cells(const std::vector<ComparedRecording>& recordings,
                       const std::vector<std::string>& stitchers) {
  Cells rows{{"", "bytes a"}, {"call graph", "sample"}};
  for (const ComparedRecording& recording : recordings) {
    const std::optional<double> bytes = recording.bytes_per_sample;
    rows.push_back({recording.name,
                    bytes ? with_separators(static_cast<std::uint64_t>(std::round(*bytes))) : "-"});
  }
  for (const std::string& stitcher : stitchers) {
    const auto has_it = [&](const auto& each) { return score_with(stitcher, each) != nullptr; };
    if (std::ranges::none_of(recordings, has_it)) continue;
    const std::string title =
        replay::stitcher_named(stitcher).adds_frames ? stitcher : "no stitcher";
    rows[0].push_back(fmt::format("{:-^19}", " " + title + " "));
    rows[1].push_back(side_by_side("whole", "wrong", "recall"));
    for (std::size_t position = 0; position < recordings.size(); ++position)
      rows[position + 2].push_back(comparison_cell(score_with(stitcher, recordings[position])));
  }
  return rows;
}

}  // namespace

ComparedRecording::ComparedRecording(std::string its_name, const Case& recorded,
                                     Results its_results)
    : name(std::move(its_name)), results(std::move(its_results)) {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  perfdata::Reader reader(recorded.capture);
  while (const perfdata::Record* record = reader.next()) {
    if (!std::holds_alternative<perfdata::Sample>(*record)) continue;
    bytes += reader.stored_bytes().size();
    ++records;
  }
  has_anchors = records > results.samples;
  if (results.samples > 0)
    bytes_per_sample = static_cast<double>(bytes) / static_cast<double>(results.samples);
}

std::string stitcher_behind(const Score& score) {
  return replay::find_stitcher(score.stitcher) != nullptr ? score.stitcher
                                                          : replay::stitcher_name::none;
}

std::string comparison_table(const std::vector<ComparedRecording>& recordings,
                             const std::vector<std::string>& stitchers) {
  const ComparedRecording& first = recordings.at(0);
  return fmt::format(
      "{}: {}\n\n{}\n{}{}", printable(first.results.info.name), describe_samples(first.results),
      format_table(comparison_cells(recordings, stitchers)), comparison_legend,
      first.has_anchors ? "bytes:  with the anchors', spread over the samples\n" : "");
}

std::string comparison_json(const ComparedRecording& recording) {
  JsonWriter json;
  add_results(recording.results, json.open_object());
  json.add("recording", recording.name).add("bytes_per_sample", recording.bytes_per_sample);
  return std::string(json.finish());
}

}  // namespace lbrsim::validators

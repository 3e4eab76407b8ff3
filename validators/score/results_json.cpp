#include "base/text/json_object.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

constexpr int results_format = 1;

void add_classes(const Tally& tally, JsonObject& json) {
  json.add("exact", tally.exact).add("truncated", tally.truncated).add("wrong", tally.wrong);
}

JsonObject to_json(const DepthBand& band) {
  JsonObject json;
  json.add("min_depth", band.least).add("max_depth", band.most);
  add_classes(band.tally, json);
  return json.add("frame_recall", band.tally.frame_recall());
}

JsonObject to_json(const ConfidenceBand& band) {
  return JsonObject()
      .add("confidence", band.confidence)
      .add("frames", band.frames)
      .add("right", band.right);
}

JsonObject to_json(const LoopScore& score) {
  return JsonObject()
      .add("filter", score.filter)
      .add("loops", score.loops)
      .add("missed", score.missed)
      .add("partly_collapsed", score.partly_collapsed)
      .add("collapsed", score.collapsed)
      .add("right_count", score.right_count)
      .add("cycles_kept", score.cycles_kept)
      .add("mispredictions_kept", score.mispredictions_kept);
}

JsonObject to_json(const Score& score);

template <typename T>
std::vector<JsonObject> to_json(const std::vector<T>& values) {
  std::vector<JsonObject> list;
  list.reserve(values.size());
  for (const T& value : values) list.push_back(to_json(value));
  return list;
}

JsonObject to_json(const Score& score) {
  JsonObject json;
  json.add("stitcher", score.stitcher);
  add_classes(score.tally, json);
  return json.add("wrong_in_lbr", score.wrong_in_lbr)
      .add("false_complete", score.false_complete)
      .add("frame_recall", score.tally.frame_recall())
      .add("profile_error", score.profile_error)
      .add("cpu_seconds", score.cost.cpu_seconds)
      .add("peak_bytes", score.cost.peak_bytes)
      .add("deepest", score.deepest)
      .add("by_depth", to_json(score.by_depth))
      .add("by_confidence", to_json(score.by_confidence));
}

}  // namespace

std::string results_json(const Results& results) {
  const sim::CaseInfo& info = results.info;
  JsonObject json;
  json.add("format", results_format)
      .add("name", info.name)
      .add("source", info.source)
      .add("cpu", info.cpu)
      .add("seed", info.seed)
      .add("period", info.period)
      .add("samples", results.samples)
      .add("unscored", results.unscored)
      .add("lost", info.lost_samples)
      .add("register_reads", info.register_reads)
      .add("results", to_json(results.scores));
  if (!results.loop_scores.empty()) json.add("loop_filters", to_json(results.loop_scores));
  return json.text() + "\n";
}

}  // namespace lbrsim::validators

#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {
namespace {

constexpr int results_format = 1;

void add_classes(const Tally& tally, JsonWriter& json) {
  json.add("exact", tally.exact).add("truncated", tally.truncated).add("wrong", tally.wrong);
}

void add_loop_score(const LoopScore& score, JsonWriter& json) {
  json.add("filter", score.filter)
      .add("loops", score.loops)
      .add("missed", score.missed)
      .add("partly_collapsed", score.partly_collapsed)
      .add("collapsed", score.collapsed)
      .add("right_count", score.right_count)
      .add("cycles_kept", score.cycles_kept)
      .add("mispredictions_kept", score.mispredictions_kept);
}

void add_stack_score(const Score& score, JsonWriter& json) {
  json.add("stitcher", printable(score.stitcher));
  if (!score.is_joined) {
    json.add("folded", true)
        .add("missing", score.missing)
        .add("repeated", score.repeated)
        .add("profile_error", score.profile_error)
        .add("worst_function", score.worst_function)
        .add("deepest", score.deepest);
    return;
  }
  add_classes(score.tally, json);
  json.add("wrong_in_lbr", score.wrong_in_lbr)
      .add("false_complete", score.false_complete)
      .add("whole", score.tally.whole)
      .add("wrong_leaf", score.wrong_leaf)
      .add("wrong_name", score.wrong_name)
      .add("missing", score.missing)
      .add("repeated", score.repeated)
      .add("invented", score.invented)
      .add("undecided", score.undecided)
      .add("with_gap", score.with_gap)
      .add("frame_recall", score.tally.frame_recall())
      .add("function_recall", score.tally.function_recall())
      .add("profile_error", score.profile_error)
      .add("worst_function", score.worst_function)
      .add("confident_frames", score.confident.frames)
      .add("confident_right", score.confident.right)
      .add("cpu_seconds", score.cost.cpu_seconds)
      .add("peak_bytes", score.cost.peak_bytes)
      .add("deepest", score.deepest);
  if (score.hidden_calls != 0)
    json.add("hidden_calls", score.hidden_calls).add("found_calls", score.found_calls);
  json.add_objects("by_depth", score.by_depth, [&](const DepthBand& band) {
    json.add("min_depth", band.least).add("max_depth", band.most);
    add_classes(band.tally, json);
    json.add("frame_recall", band.tally.frame_recall())
        .add("whole", band.tally.whole)
        .add("function_recall", band.tally.function_recall());
  });
  json.add_objects("by_confidence", score.by_confidence, [&](const ConfidenceBand& band) {
    json.add("confidence", band.confidence).add("frames", band.frames).add("right", band.right);
  });
}

}  // namespace

std::string results_json(const Results& results) {
  JsonWriter json;
  add_results(results, json.open_object());
  return std::string(json.finish());
}

void add_results(const Results& results, JsonWriter& json) {
  const sim::CaseInfo& info = results.info;
  json.add("format", results_format)
      .add("name", printable(info.name))
      .add("source", printable(info.source))
      .add("cpu", printable(info.cpu))
      .add("seed", info.seed)
      .add("period", info.period)
      .add("samples", results.samples)
      .add("unscored", results.unscored)
      .add("lost", info.lost_samples)
      .add("register_reads", info.register_reads);
  info.add_period_unit(json);
  info.add_unscored_causes(json);
  if (const auto& part = results.held_out) {
    json.add("held_out", part->kept_calls ? "outer calls" : "anchors")
        .add("kept_calls", part->kept_calls)
        .add("capture_samples", part->capture_samples)
        .add("cut_samples", part->cut_samples);
  }
  json.add_objects("results", results.all_scores(),
                   [&](const Score& score) { add_stack_score(score, json); });
  if (results.branch_profile) add_branch_profile(*results.branch_profile, json);
  if (!results.loop_scores.empty()) {
    json.add_objects("loop_filters", results.loop_scores,
                     [&](const LoopScore& score) { add_loop_score(score, json); });
  }
}

}  // namespace lbrsim::validators

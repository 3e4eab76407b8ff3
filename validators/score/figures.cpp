#include "validators/score/figures.hpp"

#include <array>

namespace lbrsim::validators {
namespace {

template <std::uint64_t Score::* member>
double score_count(const Score& score) {
  return static_cast<double>(score.*member);
}

template <std::uint64_t Tally::* member>
double tally_count(const Score& score) {
  return static_cast<double>(score.tally.*member);
}

}  // namespace

double ScoreFigure::whole(const Score& score) const {
  if (unit == Unit::samples) return static_cast<double>(score.samples - score.unscored);
  return unit == Unit::share ? 1 : 0;
}

bool ScoreFigure::is_known_of(const Score& score) const {
  return score.is_joined || name == "missing" || name == "repeated" || name == "profile_error" ||
         name == "deepest";
}

std::span<const ScoreFigure> score_figures() {
  using enum ScoreFigure::Unit;
  using enum ScoreFigure::Better;
  static constexpr auto figures = std::to_array<ScoreFigure>({
      {"exact", samples, higher, tally_count<&Tally::exact>},
      {"whole", samples, higher, tally_count<&Tally::whole>},
      {"truncated", samples, lower, tally_count<&Tally::truncated>},
      {"wrong", samples, lower, tally_count<&Tally::wrong>},
      {"wrong_in_lbr", samples, lower, score_count<&Score::wrong_in_lbr>},
      {"wrong_added", samples, lower,
       [](const Score& score) {
         return static_cast<double>(score.tally.wrong - score.wrong_in_lbr);
       }},
      {"wrong_leaf", samples, lower, score_count<&Score::wrong_leaf>},
      {"wrong_name", samples, lower, score_count<&Score::wrong_name>},
      {"false_complete", samples, lower, score_count<&Score::false_complete>},
      {"missing", samples, lower, score_count<&Score::missing>},
      {"repeated", samples, lower, score_count<&Score::repeated>},
      {"invented", samples, lower, score_count<&Score::invented>},
      {"frame_recall", share, higher,
       [](const Score& score) { return score.tally.frame_recall(); }},
      {"function_recall", share, higher,
       [](const Score& score) { return score.tally.function_recall(); }},
      {"profile_error", share, lower, [](const Score& score) { return score.profile_error; }},
      {"complete", samples, neither, score_count<&Score::complete>},
      {"with_gap", samples, neither, score_count<&Score::with_gap>},
      {"too_deep", samples, neither, score_count<&Score::too_deep>},
      {"wrong_ip", samples, neither, score_count<&Score::wrong_ip>},
      {"wrong_function", samples, neither,
       [](const Score& score) { return static_cast<double>(score.wrong_leaf + score.missing); }},
      {"deepest", count, neither, score_count<&Score::deepest>},
      {"confident_frames", count, neither,
       [](const Score& score) { return static_cast<double>(score.confident.frames); }},
      {"confident_accuracy", share, neither,
       [](const Score& score) { return score.confident.accuracy(); }},
  });
  return figures;
}

}  // namespace lbrsim::validators

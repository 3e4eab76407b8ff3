#include "validators/gate/baseline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"
#include "validators/score/figures.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::uint64_t baseline_format = 1;
constexpr std::size_t max_baseline_bytes = 64U << 20U;

/// The others only say how the samples that are not exact divide, which a gain can change too.
bool is_kept_in_baseline(const ScoreFigure& figure) {
  return figure.name == "wrong_ip" ||
         (figure.better != ScoreFigure::Better::neither && figure.name != "truncated" &&
          figure.name != "wrong_in_lbr" && figure.name != "wrong_added");
}

std::string change_of(const ScoreFigure& figure, double before, double now) {
  const auto shown = [&](double value) {
    return figure.unit == ScoreFigure::Unit::share
               ? fmt::format("{:.7g}%", 100 * value)
               : with_separators(static_cast<std::uint64_t>(std::clamp(value, 0.0, 1e18)));
  };
  return fmt::format("{} from {} to {}", now > before ? "rose" : "fell", shown(before), shown(now));
}

void compare_faults(const Standing& before, const Trial& trial, Changes& changes) {
  std::map<std::string, std::uint64_t> gone = before.faults;
  for (const Finding& finding : trial.findings) {
    const std::string name(name_of(finding.fault));
    const std::uint64_t earlier = gone[name];
    gone.erase(name);
    // The score of that name says whether it has grown.
    if (finding.fault == Fault::profile_error || finding.count == earlier) continue;
    const std::string text = fmt::format("{}; the baseline has {}", finding.symptom,
                                         earlier == 0 ? "none" : with_separators(earlier));
    if (finding.count > earlier) {
      changes.regressions.push_back({name, text, finding.first_sample});
    } else {
      changes.improvements.push_back(fmt::format("{}: {}", name, text));
    }
  }
  if (!trial.score) return;
  for (const auto& [name, count] : gone) changes.improvements.push_back(name + ": gone");
}

void compare_scores(const Standing& before, const Trial& trial, const Score& score,
                    Changes& changes) {
  constexpr double rounding = 1e-12;
  for (const ScoreFigure& figure : score_figures()) {
    const auto earlier = before.scores.find(std::string(figure.name));
    const double now = figure.value(score);
    if (earlier == before.scores.end() || std::abs(now - earlier->second) <= rounding) continue;
    const bool is_higher_better = figure.better == ScoreFigure::Better::higher;
    const std::string text = change_of(figure, earlier->second, now);
    if ((now > earlier->second) == is_higher_better) {
      changes.improvements.push_back(fmt::format("{}: {}", figure.name, text));
    } else {
      const bool shows_wrong = !is_higher_better && trial.first_wrong != 0;
      changes.regressions.push_back(
          {earlier->first, text, shows_wrong ? trial.first_wrong : trial.first_inexact});
    }
  }
}

}  // namespace

Standing Standing::of(const Trial& trial) {
  Standing standing;
  for (const Finding& finding : trial.findings)
    standing.faults.emplace(name_of(finding.fault), finding.count);
  if (!trial.score) return standing;
  standing.gives_names = trial.gives_names;
  standing.case_digest = fmt::format("{:016x}", trial.case_digest);
  standing.answers_digest = fmt::format("{:016x}", trial.answers_digest);
  for (const ScoreFigure& figure : score_figures()) {
    if (is_kept_in_baseline(figure))
      standing.scores.emplace(figure.name, figure.value(*trial.score));
  }
  return standing;
}

KeptScores scores_from(const sim::Json& json) {
  if (!json.is_object()) throw InputError("the scores are an object");
  std::vector<std::string_view> kept;
  for (const ScoreFigure& figure : score_figures()) {
    if (is_kept_in_baseline(figure)) kept.push_back(figure.name);
  }
  KeptScores scores;
  for (const auto& [name, value] : json.items()) {
    if (!value.is_number()) throw InputError(fmt::format("'{}' is not a number", name));
    scores.emplace(kept[choose("score", name, kept)], value.get<double>());
  }
  return scores;
}

void add_scores(const KeptScores& scores, JsonWriter& json) {
  json.open_object();
  for (const ScoreFigure& figure : score_figures()) {
    const auto found = scores.find(std::string(figure.name));
    if (found == scores.end()) continue;
    if (figure.unit == ScoreFigure::Unit::share) {
      json.add(figure.name, found->second);
    } else {
      json.add(figure.name, std::llround(found->second));
    }
  }
  json.close();
}

Standing Standing::from_json(const sim::Json& json) {
  Standing standing{json.at("case"), json.at("answers"), scores_from(json.at("scores"))};
  standing.gives_names = json.value("names", false);
  if (!json.at("faults").is_object()) throw InputError("'faults' is an object");
  for (const auto& [name, count] : json.at("faults").items()) {
    standing.faults.emplace(fault_names()[choose("fault", name, fault_names())],
                            sim::count_from(count));
  }
  return standing;
}

void Standing::add_to(JsonWriter& json) const {
  json.add("case", case_digest).add("answers", answers_digest).add("names", gives_names);
  add_scores(scores, json.key("scores"));
  json.key("faults").open_object();
  for (const auto& [name, count] : faults) json.add(name, count);
  json.close();
}

Baseline load_baseline(const std::string& path) {
  const std::string text = read_text_file(path, max_baseline_bytes);
  Baseline baseline;
  std::string place;
  try {
    sim::read_json(text, [&](const sim::Json& json) {
      if (!json.contains("baseline") || !json.at("baseline").is_object())
        throw InputError("is not a baseline; 'lbrsim test --save' writes one");
      sim::check_format(json, baseline_format);
      for (const auto& [name, standing] : json.at("baseline").items()) {
        place = name + ": ";
        baseline.emplace(name, Standing::from_json(standing));
      }
    });
  } catch (const InputError& error) {
    throw InputError::in_file(path, place + error.what());
  }
  return baseline;
}

std::string baseline_json(const Baseline& baseline) {
  JsonWriter json(JsonLayout::indented);
  json.open_object().add("format", baseline_format).key("baseline").open_object();
  for (const auto& [name, standing] : baseline) {
    standing.add_to(json.foreign_key(name).open_object());
    json.close();
  }
  return std::string(json.finish());
}

Changes changes_since(const Standing& before, const Trial& trial) {
  Changes changes;
  if (!before.is_scored() && trial.score) {
    changes.improvements.emplace_back("it now gives stacks that can be scored");
    return changes;
  }
  compare_faults(before, trial, changes);
  if (!trial.score) return changes;
  if (before.gives_names && !trial.gives_names && changes.regressions.empty()) {
    changes.regressions.push_back(
        {std::string(name_of(Fault::lost_name)), "names no function, and the baseline does"});
  }
  compare_scores(before, trial, *trial.score, changes);
  if (changes.regressions.empty() && changes.improvements.empty() &&
      Standing::of(trial).answers_digest != before.answers_digest) {
    changes.regressions.push_back(
        {"offset", "some samples are worse than in the baseline, and others better by as much",
         trial.findings.empty() ? trial.first_inexact : trial.findings.front().first_sample});
  }
  return changes;
}

}  // namespace lbrsim::validators

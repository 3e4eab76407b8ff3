#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text/json_writer.hpp"
#include "sim/case/json.hpp"
#include "validators/gate/trial.hpp"

namespace lbrsim::validators {

/// By name.
using KeptScores = std::map<std::string, double>;

KeptScores scores_from(const sim::Json& json);
/// As one object.
void add_scores(const KeptScores& scores, JsonWriter& json);

/// What a baseline keeps of one case. It has no times or paths, so every machine finds the same.
struct Standing {
  static Standing of(const Trial& trial);
  static Standing from_json(const sim::Json& json);
  /// Adds its keys to the open object.
  void add_to(JsonWriter& json) const;

  bool is_scored() const { return !case_digest.empty(); }

  /// These three are empty if the subject gave nothing to score.
  std::string case_digest;
  std::string answers_digest;
  KeptScores scores;
  /// The samples that are worse than their ring, by the fault's name.
  std::map<std::string, std::uint64_t> faults;
  bool gives_names = false;
};

/// By the name of the scenario or case.
using Baseline = std::map<std::string, Standing>;

Baseline load_baseline(const std::string& path);
std::string baseline_json(const Baseline& baseline);

/// One reason to fail a case.
struct Complaint {
  /// A fault's name, or a score's.
  std::string label;
  std::string text;
  /// The sample to show; 0 if there is none.
  std::uint64_t sample = 0;
};

struct Changes {
  std::vector<Complaint> regressions;
  std::vector<std::string> improvements;
};

Changes changes_since(const Standing& before, const Trial& trial);

}  // namespace lbrsim::validators

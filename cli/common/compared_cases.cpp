#include "cli/common/compared_cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/files/placement.hpp"
#include "cli/common/console.hpp"
#include "validators/score/recording_comparison.hpp"

namespace lbrsim::cli {
namespace {

void check_can_hold_cases(const std::string& folder) {
  std::error_code ignored;
  if (std::filesystem::exists(folder, ignored) && !std::filesystem::is_directory(folder, ignored))
    throw InputError::in_file(folder, "is a file; several cases need a folder");
  if (std::filesystem::exists(folder + "/" + sim::case_file::info, ignored)) {
    throw InputError::in_file(
        folder, "is one case's folder; several call graphs need a folder for their cases");
  }
}

bool is_by_one_of(const std::vector<std::string>& stitchers, const validators::Score& score) {
  return std::ranges::find(stitchers, validators::stitcher_behind(score)) != stitchers.end();
}

/// perf's rule is left out where it has no ring to work on, or would not be shown.
validators::Results score_as_far_as_it_goes(const Scoring& scoring,
                                            const validators::Case& scored) {
  const bool shows_perfs_rule = scoring.names_stitchers() || scoring.prints_json();
  return shows_perfs_rule && scored.metadata.has_lbr_call_stacks()
             ? scoring.score(scored)
             : scoring.without_perfs_rule().score(scored);
}

/// Unless it is named, perf's rule is left out: the table is then narrow enough to read.
std::vector<std::string> compared_stitchers(const Scoring& scoring) {
  std::vector<std::string> names;
  for (const replay::StitcherDescriptor& stitcher : replay::stitcher_table()) {
    if (scoring.names_stitchers() || !stitcher.is_perfs_rule) names.emplace_back(stitcher.name);
  }
  return names;
}

}  // namespace

ComparedCases::ComparedCases(const std::vector<sim::StackRecording>& recordings,
                             const std::string& kept) {
  std::set<std::string> places;
  if (!kept.empty()) {
    outer_.emplace(kept);
    check_can_hold_cases(kept);
    places.insert(prepare_destination(kept));
  }
  for (const sim::StackRecording& recording : recordings) {
    const std::string folder =
        kept.empty() ? "" : (std::filesystem::path(kept) / recording.name('-')).string();
    // We would wait for our own lock.
    if (!kept.empty() && !places.insert(prepare_destination(folder)).second)
      throw InputError::in_file(folder, "leads to another folder of this output; remove the link");
    requests_.push_back({recording, folders_.emplace_back(folder).path()});
  }
}

ExitCode ComparedCases::conclude(Scoring& scoring) const {
  std::deque<validators::Case> cases;
  std::vector<validators::ComparedRecording> compared;
  for (const auto& [recording, folder] : requests_) {
    const validators::Case& scored = cases.emplace_back(folder);
    compared.emplace_back(recording.name(), scored, score_as_far_as_it_goes(scoring, scored));
    throw_if_interrupted();
    if (scoring.prints_json()) print(validators::comparison_json(compared.back()));
  }
  const std::vector<std::string> shown = compared_stitchers(scoring);
  if (!scoring.prints_json()) print(validators::comparison_table(compared, shown));

  ExitCode outcome = ExitCode::success;
  for (std::size_t position = 0; position < compared.size(); ++position) {
    const std::string& name = compared[position].name;
    validators::Results& results = compared[position].results;
    // No warning or threshold is about a stitcher that the table does not have.
    std::erase_if(results.scores, [&](const auto& score) { return !is_by_one_of(shown, score); });
    // Pages and pictures tell their cases apart by this.
    results.info.name = fmt::format("{} of {}", name, results.info.name);
    if (scoring.prints_detail()) print("\n" + validators::results_table(results, true));
    if (scoring.follow_up(cases[position], results, name + ": ") != ExitCode::success)
      outcome = ExitCode::check_failed;
  }
  return outcome;
}

}  // namespace lbrsim::cli

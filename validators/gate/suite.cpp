#include "validators/gate/suite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "perfdata/read/reader.hpp"
#include "sim/case/case_info.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/tags.hpp"

namespace lbrsim::validators {
namespace {

bool is_case_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return exists(path / sim::case_file::info, ignored);
}

/// Absent without LBR call stacks, as is the next.
std::optional<SuiteEntry> scenario_entry(const std::string& word, const std::string& path) {
  sim::Scenario scenario = sim::load_scenario(path);
  if (!scenario.sampling.has_lbr_call_stacks()) return std::nullopt;
  SuiteEntry entry{.name = scenario.name(), .word = word, .tags = sim::tags_of(scenario)};
  entry.scenario = std::move(scenario);
  return entry;
}

std::optional<SuiteEntry> case_entry(const std::string& folder) {
  sim::CaseInfo::load(folder);
  const perfdata::Reader reader(perfdata::Source(folder + "/" + sim::case_file::capture));
  const perfdata::Metadata& metadata = reader.metadata();
  if (!metadata.has_lbr_call_stacks()) return std::nullopt;
  const std::filesystem::path path = std::filesystem::absolute(folder + "/").lexically_normal();
  SuiteEntry entry{.name = path.parent_path().filename(), .word = folder, .tags = {"case"}};
  if (metadata.is_hybrid()) entry.tags.emplace_back("hybrid");
  if (metadata.is_pipe) entry.tags.emplace_back("pipe");
  if (metadata.is_system_wide()) entry.tags.emplace_back("system-wide");
  return entry;
}

/// The scenario files and the cases directly in a folder.
std::set<std::string> words_within(const std::string& folder) {
  std::set<std::string> words;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    const std::filesystem::path& path = file.path();
    if (path.extension() == ".yaml" || path.extension() == ".yml" || is_case_folder(path))
      words.insert(path);
  }
  if (error) throw InputError::in_file(folder, "cannot list: " + error.message());
  if (words.empty()) throw InputError::in_file(folder, "is no case, and holds no case or scenario");
  return words;
}

void add_named(const std::string& word, Suite& suite) {
  std::error_code ignored;
  // As for `run`, a folder does not hide a shipped scenario's name.
  const bool is_folder = std::filesystem::is_directory(word, ignored) &&
                         std::ranges::count(sim::shipped_scenario_names(), word) == 0;
  if (is_folder && !is_case_folder(word)) {
    for (const std::string& inner : words_within(word)) add_named(inner, suite);
    return;
  }
  auto entry = is_folder ? case_entry(word) : scenario_entry(word, sim::find_scenario(word));
  if (entry) {
    suite.entries.push_back(std::move(*entry));
  } else {
    suite.warnings.push_back(word + ": not tested, since it has no LBR call stacks");
  }
}

void check_names_differ(const std::vector<SuiteEntry>& entries) {
  std::map<std::string, std::string> words;
  for (const SuiteEntry& entry : entries) {
    const auto [earlier, is_new] = words.emplace(entry.name, entry.word);
    if (is_new) continue;
    throw InputError(fmt::format("{} and {} are both named '{}'; rename one or leave it out",
                                 earlier->second, entry.word, entry.name));
  }
}

/// In the spelling that the entries have.
std::set<std::string> known_labels(const std::vector<std::string>& typed,
                                   const std::vector<SuiteEntry>& entries) {
  if (typed.empty()) return {};
  // A list for the whole suite should also serve for a part of it.
  const std::vector<std::string> shipped = sim::shipped_scenario_names();
  std::set<std::string_view> all(sim::derived_tag_names().begin(), sim::derived_tag_names().end());
  all.insert("case");
  all.insert(shipped.begin(), shipped.end());
  for (const SuiteEntry& entry : entries) {
    all.insert(entry.name);
    all.insert(entry.tags.begin(), entry.tags.end());
  }
  const std::vector<std::string_view> choices(all.begin(), all.end());
  std::set<std::string> labels;
  for (const std::string& word : typed) {
    labels.emplace(all.contains(word) ? std::string_view(word)
                                      : choices[choose("tag or name", word, choices)]);
  }
  return labels;
}

}  // namespace

Suite::Suite(const SuiteRequest& request) {
  if (request.words.empty() || request.adds_shipped) {
    for (const std::string& name : sim::shipped_scenario_names()) {
      if (auto entry = scenario_entry(name, sim::shipped_scenario_path(name)))
        entries.push_back(std::move(*entry));
    }
  }
  for (const std::string& word : request.words) add_named(word, *this);
  const std::set<std::string> only = known_labels(request.only, entries);
  const std::set<std::string> without = known_labels(request.without, entries);
  left_out = std::erase_if(entries, [&](const SuiteEntry& entry) {
    const auto is_among = [&](const std::set<std::string>& labels) {
      return labels.contains(entry.name) ||
             std::ranges::any_of(entry.tags, [&](const auto& tag) { return labels.contains(tag); });
    };
    return is_among(without) || (!only.empty() && !is_among(only));
  });
  check_names_differ(entries);
  if (entries.empty()) {
    throw InputError(left_out > 0 ? "--only and --without leave nothing to test"
                                  : "nothing that was named has LBR call stacks to test on");
  }
}

}  // namespace lbrsim::validators

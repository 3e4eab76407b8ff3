#include "sim/scenario/catalog.hpp"

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/installation.hpp"
#include "base/text/choice.hpp"

namespace lbrsim::sim {
namespace {

/// In a build folder it is a link to the sources, which messages should name.
std::filesystem::path shipped_folder() {
  return std::filesystem::canonical(companion_path("scenarios"));
}

}  // namespace

std::vector<std::string> shipped_scenario_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(shipped_folder())) {
    if (file.path().extension() == ".yaml") names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string shipped_scenario_path(const std::string& name) {
  const std::vector<std::string> names = shipped_scenario_names();
  const std::vector<std::string_view> choices(names.begin(), names.end());
  if (const auto found = find_choice(name, choices))
    return shipped_folder() / (names[*found] + ".yaml");
  const std::string message = unknown_choice_message("scenario", name, choices);
  throw InputError(message.ends_with('?') ? message : message + "; 'lbrsim scenarios' lists them");
}

std::string find_scenario(const std::string& word) {
  if (word == "-" || word.find_first_of("/.") != std::string::npos) return word;
  // A folder does not hide a name, or 'run deep -o deep' would work only once.
  std::error_code ignored;
  const auto status = std::filesystem::status(word, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_directory(status)) return word;
  return shipped_scenario_path(word);
}

}  // namespace lbrsim::sim

#include "sim/case/case_info.hpp"

#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "sim/case/json.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t case_format = 1;
constexpr std::size_t max_info_bytes = 4U << 20U;

CaseInfo case_info_from(const Json& json) {
  using Texts = std::vector<std::string>;
  check_format(json, case_format);
  std::map<std::string, std::uint64_t> causes;
  if (json.contains("unscored_causes")) {
    for (const auto& [cause, count] : json.at("unscored_causes").get_ref<const Json::object_t&>())
      causes[cause] = count_from(count);
  }
  return {.name = json.at("name"),
          .source = json.at("source"),
          .cpu = json.at("cpu"),
          .seed = count_at(json, "seed"),
          .period = count_at(json, "period"),
          .command = json.at("command").get<Texts>(),
          .overrides = json.value("overrides", Texts()),
          .lost_samples = count_at(json, "lost_samples"),
          .register_reads = count_at(json, "register_reads"),
          .unscored_causes = causes,
          .made_by = json.at("version"),
          .counts_branches = json.value("period_unit", "") == "branches"};
}

std::string advice_for(const std::string& folder) {
  std::set<std::string> cases;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (std::filesystem::exists(entry.path() / case_file::info, ignored))
      cases.insert(entry.path());
  }
  return cases.empty() ? "'lbrsim run', 'trace' and 'record --truth' each make one with -o DIR"
                       : "Name one of those inside it, such as " + *cases.begin();
}

}  // namespace

std::string_view version() { return LBRSIM_VERSION; }

CaseInfo CaseInfo::load(const std::string& folder) {
  const std::string path = folder + "/" + case_file::info;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    if (!std::filesystem::exists(folder, ignored))
      throw InputError::in_file(folder, "no such case folder");
    throw InputError::in_file(folder,
                              "is not a case folder: it has no case.json. " + advice_for(folder));
  }
  const std::string text = read_text_file(path, max_info_bytes);
  CaseInfo info;
  try {
    read_json(text, [&](const Json& json) { info = case_info_from(json); });
  } catch (const InputError& error) {
    throw InputError::in_file(path, error.what());
  }
  return info;
}

std::string CaseInfo::to_json() const {
  JsonWriter json(JsonLayout::indented);
  json.open_object()
      .add("format", case_format)
      .add("version", made_by)
      .add("name", name)
      .add("source", source)
      .add("cpu", cpu)
      .add("seed", seed)
      .add("period", period)
      .add("command", command)
      .add("overrides", overrides)
      .add("lost_samples", lost_samples)
      .add("register_reads", register_reads);
  add_period_unit(json);
  add_unscored_causes(json);
  return std::string(json.finish());
}

void CaseInfo::add_period_unit(JsonWriter& json) const {
  if (counts_branches) json.add("period_unit", JsonName{"branches"});
}

void CaseInfo::add_unscored_causes(JsonWriter& json) const {
  if (unscored_causes.empty()) return;
  json.key("unscored_causes").open_object();
  for (const auto& [cause, count] : unscored_causes) json.foreign_key(cause).value(count);
  json.close();
}

}  // namespace lbrsim::sim

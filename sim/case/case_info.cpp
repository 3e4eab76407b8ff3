#include "sim/case/case_info.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/input_file.hpp"

namespace lbrsim::sim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int case_format = 1;
constexpr std::size_t max_info_bytes = 4U << 20U;

}  // namespace

std::string_view version() { return LBRSIM_VERSION; }

CaseInfo CaseInfo::load(const std::string& folder) {
  const std::string path = folder + "/" + case_file::info;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    throw InputError::in_file(
        folder, std::filesystem::exists(folder, ignored)
                    ? "is not a case folder: it has no case.json. 'lbrsim run -o DIR' makes one"
                    : "no such case folder");
  }
  try {
    const Json json = Json::parse(read_text_file(path, max_info_bytes));
    if (const int format = json.at("format"); format != case_format) {
      throw InputError::in_file(path,
                                fmt::format("has format {}, which needs a newer lbrsim", format));
    }
    return {.name = json.at("name"),
            .source = json.at("source"),
            .cpu = json.at("cpu"),
            .seed = json.at("seed"),
            .period = json.at("period"),
            .command = json.at("command").get<std::vector<std::string>>(),
            .lost_samples = json.at("lost_samples"),
            .register_reads = json.at("register_reads"),
            .made_by = json.at("version")};
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError::in_file(path, message.substr(message.find("] ") + 2));
  }
}

std::string CaseInfo::to_json() const {
  const Json json{{"format", case_format},
                  {"version", made_by},
                  {"name", name},
                  {"source", source},
                  {"cpu", cpu},
                  {"seed", seed},
                  {"period", period},
                  {"command", command},
                  {"lost_samples", lost_samples},
                  {"register_reads", register_reads}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace lbrsim::sim

#include <nlohmann/json.hpp>

#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {
namespace {

std::uint64_t address_in(const nlohmann::json& value, const LineReader& source) {
  if (value.is_number_unsigned()) return value;
  const auto address =
      value.is_string() ? parse_hexadecimal(value.get<std::string>()) : std::nullopt;
  if (!address) source.fail("an address is a hexadecimal string, such as \"0x401100\"");
  return *address;
}

}  // namespace

void parse_json_sample(std::string_view line, const LineReader& source, PrintedSample& sample) {
  try {
    const auto json = nlohmann::json::parse(line);
    if (!json.at("time").is_number_unsigned() || !json.at("tid").is_number_integer()) {
      source.fail("'time' is a whole number of nanoseconds, and 'tid' a whole number");
    }
    if (!json.at("calls").is_array()) source.fail("'calls' is a list");
    sample.tid = json.at("tid");
    sample.time = json.at("time");
    sample.claims_complete = json.value("complete", false);
    // The scorer has the leaf from the capture; `ip` may be in the kernel.
    sample.frames.push_back({.module = sampled_leaf});
    for (const auto& call : json.at("calls")) {
      sample.frames.push_back({address_in(call.is_object() ? call.at("from") : call, source)});
    }
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    source.fail(message.substr(message.find("] ") + 2, 200));
  }
}

}  // namespace lbrsim::validators

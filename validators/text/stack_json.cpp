#include <fmt/core.h>

#include <cmath>

#include "base/errors.hpp"
#include "base/text/hexadecimal.hpp"
#include "sim/case/json.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {
namespace {

std::uint64_t address_in(const sim::Json& value) {
  if (value.is_number_unsigned()) return value;
  const auto address =
      value.is_string() ? parse_hexadecimal(value.get_ref<const std::string&>()) : std::nullopt;
  if (!address) throw InputError("an address is a hexadecimal string, such as \"0x401100\"");
  return *address;
}

/// Null if the key is absent or null, which many writers do not tell apart.
const sim::Json* optional_member(const sim::Json& object, const char* key,
                                 bool (sim::Json::*has_type)() const, std::string_view type) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return nullptr;
  if (has_type != nullptr && !((*found).*has_type)())
    throw InputError(fmt::format("'{}' is {}", key, type));
  return &*found;
}

bool boolean_member(const sim::Json& object, const char* key, bool usual) {
  const sim::Json* value = optional_member(object, key, &sim::Json::is_boolean, "true or false");
  return value != nullptr ? value->get<bool>() : usual;
}

std::string symbol_in(const sim::Json& object) {
  const sim::Json* symbol = optional_member(object, "symbol", &sim::Json::is_string, "a string");
  return symbol != nullptr ? symbol->get<std::string>() : "";
}

PrintedFrame call_in(const sim::Json& call) {
  if (!call.is_object()) return {address_in(call)};
  PrintedFrame frame{address_in(call.at("from")), symbol_in(call)};
  if (!boolean_member(call, "exact_site", true)) frame.kind = PrintedFrame::Kind::guessed_site;
  constexpr std::string_view chance = "a number from 0 to 1";
  if (const sim::Json* given = optional_member(call, "confidence", &sim::Json::is_number, chance)) {
    const double confidence = *given;
    if (confidence < 0 || confidence > 1)
      throw InputError(fmt::format("'confidence' is {}", chance));
    frame.confidence = static_cast<std::uint16_t>(std::lround(1000 * confidence));
  }
  return frame;
}

void read_json_sample(const sim::Json& json, PrintedSample& sample) {
  if (!json.at("time").is_number_unsigned() || !json.at("tid").is_number_integer())
    throw InputError("'time' is a whole number of nanoseconds, and 'tid' a whole number");
  if (!json.at("calls").is_array()) throw InputError("'calls' is a list");
  sample.tid = json.at("tid");
  sample.time = json.at("time");
  sample.claims_complete = boolean_member(json, "complete", false);
  std::vector<PrintedFrame>& frames = sample.frames;
  if (const sim::Json* ip = optional_member(json, "ip", nullptr, "")) {
    frames.push_back({address_in(*ip), symbol_in(json)});
    // This form has no place for the user-space leaf below a kernel's ip.
    if (frames.front().is_in_kernel()) frames.push_back({.kind = PrintedFrame::Kind::sampled_leaf});
  } else {
    frames.push_back({.symbol = symbol_in(json), .kind = PrintedFrame::Kind::sampled_leaf});
  }
  for (const sim::Json& call : json.at("calls")) frames.push_back(call_in(call));
  if (const sim::Json* outer =
          optional_member(json, "outer_calls", &sim::Json::is_array, "a list")) {
    frames.push_back({.kind = PrintedFrame::Kind::gap});
    for (const sim::Json& call : *outer) frames.push_back(call_in(call));
  }
}

}  // namespace

void parse_json_sample(std::string_view line, const LineReader& source, PrintedSample& sample) {
  try {
    sim::read_json(line, [&](const sim::Json& json) { read_json_sample(json, sample); });
  } catch (const InputError& error) {
    source.fail(error.what());
  }
}

}  // namespace lbrsim::validators

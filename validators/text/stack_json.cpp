#include "base/errors.hpp"
#include "base/text/hexadecimal.hpp"
#include "sim/case/json.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {
namespace {

std::uint64_t address_in(const sim::Json& value) {
  if (value.is_number_unsigned()) return value;
  const auto address =
      value.is_string() ? parse_hexadecimal(value.get<std::string>()) : std::nullopt;
  if (!address) throw InputError("an address is a hexadecimal string, such as \"0x401100\"");
  return *address;
}

void read_json_sample(const sim::Json& json, PrintedSample& sample) {
  if (!json.at("time").is_number_unsigned() || !json.at("tid").is_number_integer())
    throw InputError("'time' is a whole number of nanoseconds, and 'tid' a whole number");
  if (!json.at("calls").is_array()) throw InputError("'calls' is a list");
  sample.tid = json.at("tid");
  sample.time = json.at("time");
  sample.claims_complete = json.value("complete", false);
  // The scorer has the leaf from the capture; `ip` may be in the kernel.
  sample.frames.push_back({.module = sampled_leaf});
  for (const sim::Json& call : json.at("calls"))
    sample.frames.push_back({address_in(call.is_object() ? call.at("from") : call)});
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

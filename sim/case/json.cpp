#include "sim/case/json.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"

namespace lbrsim::sim {

void read_json(std::string_view text, const std::function<void(const Json&)>& read) {
  constexpr std::size_t max_message_bytes = 200;

  try {
    read(Json::parse(text));
  } catch (const Json::exception& error) {
    // The message starts with the library's own code for it.
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(message.find("] ") + 2, max_message_bytes)));
  }
}

std::uint64_t count_from(const Json& value) {
  if (!value.is_number_unsigned()) throw InputError("a count is not a whole number");
  return value;
}

std::uint64_t count_at(const Json& object, const char* key) {
  if (!object.at(key).is_number_unsigned())
    throw InputError(fmt::format("'{}' is not a whole number", key));
  return object.at(key);
}

std::optional<double> optional_number_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->get<double>();
}

void check_format(const Json& object, std::uint64_t known) {
  if (const std::uint64_t found = count_at(object, "format"); found != known)
    throw InputError(unknown_format_cause(found, known));
}

}  // namespace lbrsim::sim

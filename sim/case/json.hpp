#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

namespace lbrsim::sim {

// The one way in for JSON from outside. Each failure is an InputError, to which the caller adds
// the file.

/// Unlike the ordered kind it takes any nesting and any number of keys in linear
/// time, as long as no value is copied.
using Json = nlohmann::json;

/// Parses `text` for `read`, which may also fail as the library does, as on a missing key.
void read_json(std::string_view text, const std::function<void(const Json&)>& read);

/// The library itself would turn -1 and 1.5 into counts.
std::uint64_t count_from(const Json& value);
std::uint64_t count_at(const Json& object, const char* key);
/// Absent if the key is, or is null.
std::optional<double> optional_number_at(const Json& object, const char* key);
/// Checks the key "format".
void check_format(const Json& object, std::uint64_t known);

}  // namespace lbrsim::sim

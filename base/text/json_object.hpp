#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace lbrsim {

/// A JSON object on one line, with its keys in the order they are added.
class JsonObject {
 public:
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  JsonObject& add(std::string_view key, Number value) {
    std::string text = fmt::format("{}", value);
    // A reader with types should find the same one whatever the value.
    if (std::is_floating_point_v<Number> && text.find_first_of(".e") == std::string::npos)
      text += ".0";
    return add_text(key, text);
  }
  JsonObject& add(std::string_view key, std::optional<double> value) {
    return value ? add(key, *value) : add_text(key, "null");
  }
  JsonObject& add(std::string_view key, const std::string& value) {
    return add_text(key, json_string(printable(value)));
  }
  JsonObject& add(std::string_view key, const std::vector<JsonObject>& values) {
    std::string list;
    for (const JsonObject& value : values) list += (list.empty() ? "" : ", ") + value.text();
    return add_text(key, "[" + list + "]");
  }

  std::string text() const { return "{" + members_ + "}"; }

 private:
  JsonObject& add_text(std::string_view key, std::string_view value) {
    members_ += fmt::format("{}\"{}\": {}", members_.empty() ? "" : ", ", key, value);
    return *this;
  }

  std::string members_;
};

}  // namespace lbrsim

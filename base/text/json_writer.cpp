#include "base/text/json_writer.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text/text.hpp"

namespace lbrsim {

JsonWriter& JsonWriter::foreign_key(std::string_view name) {
  value(name);
  put(":");
  return end_key();
}

std::string_view JsonWriter::take() { return {buffer_.data(), std::exchange(size_, 0)}; }

std::string_view JsonWriter::finish() {
  while (!outer_.empty()) close();
  level_ = {};
  put("\n");
  return take();
}

void JsonWriter::separate_unspaced() {
  if (level_.has_items) put(",");
  if (level_.layout == JsonLayout::compact) return;
  start_line(level_.layout == JsonLayout::indented ? outer_.size() : 0);
}

void JsonWriter::start_line(std::size_t depth) {
  put("\n");
  std::memset(extend(2 * depth), ' ', 2 * depth);
}

void JsonWriter::put_scalar(std::string_view text) { put(json_string(text)); }

void JsonWriter::put_scalar(double number) {
  const std::string text = std::isfinite(number) ? fmt::format("{}", number) : "null";
  put(text);
  // A reader with types should find the same one whatever the value.
  if (text.find_first_not_of("-0123456789") == std::string::npos) put(".0");
}

void JsonWriter::put_scalar(JsonRounded number) {
  put(std::isfinite(number.value) ? fmt::format("{:.{}f}", number.value, number.decimals) : "null");
}

}  // namespace lbrsim

#include "base/text/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/percent.hpp"
#include "base/text/text.hpp"

namespace lbrsim {

std::string format_table(const Cells& rows, std::size_t first_left, std::size_t last_left) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], character_count(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - character_count(row[column]), ' ');
      const bool is_left = column >= first_left && column <= last_left;
      text += (is_left ? row[column] + padding : padding + row[column]) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string format_percent(double percentage) {
  if (percentage > 0 && percentage < 0.05) return "<0.1%";
  if (percentage >= 99.95 && percentage < 100) return ">99.9%";
  return fmt::format("{:.1f}%", percentage);
}

std::string format_share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? "-" : format_percent(percent(part, whole));
}

}  // namespace lbrsim

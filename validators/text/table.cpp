#include "validators/text/table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lbrsim::validators {

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += column == 0 ? fmt::format("{:<{}}", row[column], widths[column])
                          : fmt::format("  {:>{}}", row[column], widths[column]);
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

}  // namespace lbrsim::validators

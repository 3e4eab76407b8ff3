#include "validators/page/html_table.hpp"

#include <fmt/core.h>

#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "replay/export/html.hpp"

namespace lbrsim::validators {

std::string html_table(const Cells& rows, std::size_t header_rows,
                       const std::vector<std::string>& pictures) {
  std::string text = "<div class=\"scroll\"><table>\n<tr>";
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    std::string title;
    for (std::size_t row = 0; row < header_rows; ++row) title += " " + rows[row][column];
    text += fmt::format("<th>{}</th>", replay::html_text(trimmed(title)));
    if (column == 0 && !pictures.empty()) text += "<th></th>";
  }
  for (std::size_t row = header_rows; row < rows.size(); ++row) {
    text += "</tr>\n<tr>";
    for (std::size_t column = 0; column < rows[row].size(); ++column) {
      text += fmt::format("<td>{}</td>", replay::html_text(rows[row][column]));
      if (column == 0 && !pictures.empty())
        text += fmt::format("<td style=\"width:24%\">{}</td>", pictures.at(row - header_rows));
    }
  }
  return text + "</tr>\n</table></div>\n";
}

}  // namespace lbrsim::validators

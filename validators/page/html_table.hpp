#pragma once

#include <string>
#include <vector>

#include "base/text/table.hpp"

namespace lbrsim::validators {

/// The cells are text, and the first `header_rows` rows are joined into one header. `pictures` is
/// markup for a column after the first, one for each row below the header.
std::string html_table(const Cells& rows, std::size_t header_rows,
                       const std::vector<std::string>& pictures = {});

}  // namespace lbrsim::validators

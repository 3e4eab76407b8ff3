#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lbrsim {

/// The printable cells of a table, row by row.
using Cells = std::vector<std::vector<std::string>>;

/// Lines up the cells: the columns from `first_left` to `last_left` to the left, the others to the
/// right.
std::string format_table(const Cells& rows, std::size_t first_left = 0, std::size_t last_left = 0);

/// "12.3%", but never "0.0%" or "100.0%" for a share that is not.
std::string format_percent(double percentage);
/// The same for a part of a whole; "-" of nothing.
std::string format_share(std::uint64_t part, std::uint64_t whole);

}  // namespace lbrsim

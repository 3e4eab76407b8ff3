#pragma once

#include <string>
#include <vector>

namespace lbrsim::validators {

/// Lines up rows of printable cells: the first column to the left, the others to the right.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

/// "12.3%", but never "0.0%" or "100.0%" for a share that is not.
std::string format_percent(double percentage);

}  // namespace lbrsim::validators

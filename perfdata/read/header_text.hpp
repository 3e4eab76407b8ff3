#pragma once

#include <string>

#include "perfdata/read/reader.hpp"

namespace lbrsim::perfdata {

/// What a capture says of itself, in the lines of `perf report --header`. They are printable.
std::string header_text(const Reader& reader);

}  // namespace lbrsim::perfdata

#pragma once

#include <string>

#include "cli/common/arguments.hpp"

namespace lbrsim::cli {

/// Makes the folder that a page or a picture is to go in, and checks that the file can be written,
/// so that a slip does not waste a long run. It will not replace a file of another kind, such as a
/// scenario that the flag took for its value. Does nothing for an empty `path`.
void prepare_picture_file(const std::string& path);

/// A flag whose value goes through that.
void declare_picture_file(Arguments& arguments, const std::string& name, std::string& path,
                          const std::string& help);

}  // namespace lbrsim::cli

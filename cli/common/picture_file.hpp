#pragma once

#include <string>

namespace lbrsim::cli {

/// Makes the folder that a page or a picture is to go in, and checks that the file can be written,
/// so that a slip does not waste a long run. It will not replace a file of another kind, such as a
/// scenario that the flag took for its value. Does nothing for an empty `path`.
void prepare_picture_file(const std::string& path);

}  // namespace lbrsim::cli

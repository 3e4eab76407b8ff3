#pragma once

#include <string>

namespace lbrsim {

/// A file that is built and installed with the program, such as the emulator's tool: beside it in
/// a build folder, or in ../lib/lbrsim or ../share/lbrsim once installed. Throws an
/// UnavailableError if it is in none of them.
std::string companion_path(const std::string& name);

}  // namespace lbrsim

#include "base/files/installation.hpp"

#include <filesystem>

#include "base/errors.hpp"

namespace lbrsim {

std::string companion_path(const std::string& name) {
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  // The tests' programs are one folder further down in the build.
  const auto above = folder.parent_path();
  for (const auto& place : {folder, above / "lib/lbrsim", above / "share/lbrsim", above}) {
    if (std::filesystem::exists(place / name, ignored)) return place / name;
  }
  throw UnavailableError("'" + name + "' is missing from this installation of lbrsim");
}

}  // namespace lbrsim

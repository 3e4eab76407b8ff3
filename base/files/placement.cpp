#include "base/files/placement.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <filesystem>

#include "base/errors.hpp"

namespace lbrsim {

bool is_occupied(const std::string& destination, std::string_view content) {
  std::error_code error;
  if (!std::filesystem::exists(destination, error)) return false;
  if (!std::filesystem::is_directory(destination, error))
    throw InputError::in_file(destination, fmt::format("is a file; {} needs a folder", content));
  return !std::filesystem::is_empty(destination, error);
}

std::string prepare_destination(const std::string& destination) {
  if (destination.empty()) throw InputError("the output folder's name is empty");
  auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(destination));
  if (!path.has_filename()) path = path.parent_path();
  make_folders(path.parent_path());
  return path;
}

void move_into_place(const std::string& folder, const std::string& destination,
                     const TemporaryFolder& staging) {
  const char* target = destination.c_str();
  if (::renameat2(AT_FDCWD, folder.c_str(), AT_FDCWD, target, RENAME_EXCHANGE) == 0) return;
  const std::string earlier = staging / "earlier";
  const bool moved_aside = ::rename(target, earlier.c_str()) == 0;
  if (::rename(folder.c_str(), target) == 0) return;
  const InputError error = InputError::from_errno(destination, "replace");
  if (moved_aside) ::rename(earlier.c_str(), target);
  throw InputError(error);
}

}  // namespace lbrsim

#include "base/files/folder.hpp"

#include <cstdlib>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim {
namespace {

std::string make_unique_folder(const std::string& prefix) {
  std::string path = prefix + "XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    throw InputError::from_errno(std::filesystem::path(prefix).parent_path().string(),
                                 "create a folder");
  }
  return path;
}

}  // namespace

TemporaryFolder::TemporaryFolder() : TemporaryFolder(scratch_directory() + "/lbrsim-") {}

TemporaryFolder::TemporaryFolder(const std::string& prefix) : folder_(make_unique_folder(prefix)) {}

void make_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw InputError::in_file(path, "cannot create the folder: " + error.message());
}

std::string name_beside(const std::string& path, std::string_view ending) {
  constexpr std::size_t longest_kept = 200;
  return path.substr(0, path.rfind('/') + 1 + longest_kept).append(ending);
}

}  // namespace lbrsim

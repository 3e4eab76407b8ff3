#include "base/files/folder.hpp"

#include <cstdlib>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim {

TemporaryFolder::TemporaryFolder() : TemporaryFolder(scratch_directory() + "/lbrsim-") {}

TemporaryFolder::TemporaryFolder(const std::string& prefix) : path_(prefix + "XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw InputError::from_errno(std::filesystem::path(prefix).parent_path().string(),
                                 "create a folder");
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void make_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw InputError::in_file(path, "cannot create the folder: " + error.message());
}

}  // namespace lbrsim

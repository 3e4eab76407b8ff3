#pragma once

#include <optional>
#include <string>

#include "base/files/folder.hpp"
#include "base/files/folder_lock.hpp"

namespace lbrsim::cli {

/// Where a command makes its case: in the folder that -o names, or else in one that goes with this.
/// Another lbrsim that names the same folder waits meanwhile, so each scores its own case.
class CaseFolder {
 public:
  explicit CaseFolder(const std::string& kept);

  const std::string& path() const { return path_; }

 private:
  std::optional<TemporaryFolder> scratch_;
  std::optional<FolderLock> lock_;
  std::string path_;
};

}  // namespace lbrsim::cli

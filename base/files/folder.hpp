#pragma once

#include <string>
#include <string_view>

#include "base/files/leftovers.hpp"

namespace lbrsim {

/// A new, empty folder that is removed with everything in it.
class TemporaryFolder {
 public:
  /// In the scratch directory.
  TemporaryFolder();
  /// Named `prefix` and six random letters.
  explicit TemporaryFolder(const std::string& prefix);

  const std::string& path() const { return folder_.path(); }
  std::string operator/(const std::string& name) const { return path() + "/" + name; }

 private:
  Leftover folder_;
};

/// Makes the folder and its parents, if they are missing.
void make_folders(const std::string& path);

/// `path` and `ending`, with a very long name cut to leave room for the ending.
std::string name_beside(const std::string& path, std::string_view ending);

}  // namespace lbrsim

#pragma once

#include <string>

namespace lbrsim {

/// A new, empty folder that is removed with everything in it unless it is moved away first.
class TemporaryFolder {
 public:
  /// In the scratch directory.
  TemporaryFolder();
  /// Named `prefix` and six random letters.
  explicit TemporaryFolder(const std::string& prefix);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// Makes the folder and its parents, if they are missing.
void make_folders(const std::string& path);

}  // namespace lbrsim

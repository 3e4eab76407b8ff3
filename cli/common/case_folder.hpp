#pragma once

#include <optional>
#include <string>

#include "base/files/folder.hpp"

namespace lbrsim::cli {

/// Where a command makes its case: in the folder that -o names, or else in one that goes with this.
class CaseFolder {
 public:
  explicit CaseFolder(const std::string& kept)
      : path_(kept.empty() ? scratch_.emplace() / "case" : kept) {}

  const std::string& path() const { return path_; }

 private:
  std::optional<TemporaryFolder> scratch_;
  std::string path_;
};

}  // namespace lbrsim::cli

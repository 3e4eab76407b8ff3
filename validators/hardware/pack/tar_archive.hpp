#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/files/bytes.hpp"

// A .tar.xz, through libarchive. xz has a checksum, which libarchive's zstd and gzip do not test.

namespace lbrsim::validators {

struct TarEntry {
  std::string name;
  std::vector<std::byte> content;
  /// If there is one, the entry is a symbolic link.
  std::string target;
};

/// The entries get no owner and no date. The file is for its owner alone. Returns its size.
std::uint64_t write_tar(const std::string& path, const std::vector<TarEntry>& entries);

/// Hands over each regular file, and passes over all else. No name leads out of the archive.
void read_tar(const std::string& path,
              const std::function<void(const std::string& name, Bytes content)>& take);

}  // namespace lbrsim::validators

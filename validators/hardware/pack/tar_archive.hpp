#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/files/bytes.hpp"

// POSIX ustar in one zstd frame, as `tar -xf` reads it. Everything is in memory.

namespace lbrsim::validators {

/// Its entries have no owner and no date.
class TarWriter {
 public:
  /// These throw an InputError for a name of 100 bytes or more.
  void add_file(const std::string& name, Bytes content);
  void add_link(const std::string& name, const std::string& target);

  std::vector<std::byte> compressed() &&;

 private:
  void add_header(const std::string& name, char type, std::size_t size, const std::string& target);

  ByteWriter archive_;
};

/// Hands over each regular file, and passes over all else. No name leads out of the archive.
void read_tar(const std::string& path,
              const std::function<void(const std::string& name, Bytes content)>& take);

}  // namespace lbrsim::validators

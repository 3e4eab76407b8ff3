#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/files/access.hpp"
#include "base/files/bytes.hpp"
#include "base/files/descriptor.hpp"
#include "base/files/leftovers.hpp"

namespace lbrsim {

/// A buffered file that appears whole, at `commit`, or not at all. Until then an earlier file of
/// that name is untouched; it hands on its mode, and is refused if it is read-only. Standard output
/// ("-"), other open files (/dev/stdout, /dev/fd/3), pipes and devices are written as they come.
class OutputFile {
 public:
  /// Nobody outside `audience` can read a file that this makes.
  explicit OutputFile(const std::string& path, const Audience& audience = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::string& name() const { return path_; }
  bool is_seekable() const { return is_staged_; }
  std::uint64_t position() const { return flushed_bytes_ + buffer_.size(); }

  void write(Bytes bytes);
  void write(std::string_view text) { write(bytes_of(text)); }
  /// Replaces bytes that were already written. Needs a seekable file.
  void patch(std::uint64_t offset, Bytes bytes);
  void flush();
  void commit();

 private:
  void stage(const Audience& audience);
  void take_staging_name(const std::function<bool(const char*)>& create);

  std::string path_;
  std::optional<Leftover> staging_name_;  // absent while the file has no name at all
  Descriptor descriptor_;
  bool is_staged_ = false;
  ByteWriter buffer_;
  std::uint64_t flushed_bytes_ = 0;
};

void write_file(const std::string& path, Bytes content);
void write_all(int descriptor, Bytes bytes, std::string_view name);

/// $TMPDIR, or /tmp.
std::string scratch_directory();
/// A file without a name, gone when it is closed.
Descriptor open_scratch_file();

}  // namespace lbrsim

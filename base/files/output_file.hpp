#pragma once

#include <cstdint>
#include <string>

#include "base/files/bytes.hpp"
#include "base/files/descriptor.hpp"

namespace lbrsim {

/// A buffered file that appears whole, at `commit`, or not at all. Until then an earlier file of
/// that name is untouched. Standard output ("-"), pipes and devices are written as they come.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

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
  std::string path_;
  std::string staging_path_;  // empty while the file has no name at all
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
